# These tests use the API tests' short forms.
$(patsubst %.c,$(BUILD)/%,$(wildcard tests/faults/*_test.c)): $(BUILD)/tests/api/calls.o
