CONFORMANCE_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/conformance/*_test.c))
$(CONFORMANCE_TESTS): $(BUILD)/conformance.o $(BUILD)/tests/conformance/flatfile.o
# The suite comes after the library on the linker's line, and needs it again.
$(CONFORMANCE_TESTS): TEST_LIBS += $(TEST_ARCHIVES) $(LIBRARY_LIBS)

# Renamed, since these programs also load providers that export that name.
$(BUILD)/tests/conformance/flatfile.o: docs/examples/flatfile.c
	@mkdir -p $(@D)
	$(COMPILE) -Dshmrl_provider_entry=flatfile_provider -c $< -o $@
