# These tests stand between SQLite and the disk, and share the segment tests' helpers.
SQLITE_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/sqlite/*_test.c))
$(SQLITE_TESTS): $(BUILD)/tests/segment/machine.o
$(SQLITE_TESTS): TEST_LIBS += -Wl,--export-dynamic-symbol=fdatasync,--export-dynamic-symbol=fsync \
	$(TEST_ARCHIVES) $(LIBRARY_LIBS)
