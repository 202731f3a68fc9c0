# These tests run the command too.
$(patsubst %.c,$(BUILD)/%,$(wildcard tests/limits/*_test.c)): | $(CLI)
