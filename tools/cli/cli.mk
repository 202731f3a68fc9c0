CLI_SOURCES := $(sort $(wildcard tools/cli/*.c tools/cli/*/*.c))
CLI_OBJECTS := $(CLI_SOURCES:%.c=$(BUILD)/%.o)
CLI_INCLUDES = $(shell pkg-config --cflags libcrypto)
CLI := $(BUILD)/bin/shmrl

$(BUILD)/tools/cli/%.o: tools/cli/%.c
	@mkdir -p $(@D)
	$(COMPILE) $(CLI_INCLUDES) -c $< -o $@

$(CLI): $(CLI_OBJECTS) $(STATIC_LIBRARY)
	@mkdir -p $(@D)
	$(LINK) $^ $(LIBRARY_LIBS) $(FIND_PROVIDERS) -o $@

.PHONY: install-cli uninstall-cli
all: $(CLI)
install: install-cli
uninstall: uninstall-cli

install-cli: $(CLI)
	install -D -m 755 -t "$(DESTDIR)$(BINDIR)" $(CLI)

uninstall-cli:
	rm -f "$(DESTDIR)$(BINDIR)/shmrl"
