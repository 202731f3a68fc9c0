# The suite is a static library, so that no server loads it. The command has it too.
CONFORMANCE_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(sort $(wildcard tools/conformance/*.c)))
CONFORMANCE_LIBRARY := $(BUILD)/lib/libshmrl-conformance.a

$(BUILD)/tools/conformance/%.o: tools/conformance/%.c
	@mkdir -p $(@D)
	$(COMPILE) -fPIC -fvisibility=hidden -Ilibshmrl -c $< -o $@

$(BUILD)/conformance.o: $(CONFORMANCE_OBJECTS)
	$(CC) $(CFLAGS) $(if $(filter 0,$(IS_GCC)),,-flinker-output=nolto-rel) -r -nostdlib $^ -o $@
	$(OBJCOPY) --localize-hidden $@

$(CONFORMANCE_LIBRARY): $(BUILD)/conformance.o
	@mkdir -p $(@D)
	$(AR) rcs $@ $<

$(BUILD)/bin/shmrl: $(BUILD)/conformance.o

.PHONY: install-conformance uninstall-conformance
all: $(CONFORMANCE_LIBRARY)
install-library: install-conformance
uninstall: uninstall-conformance

install-conformance: $(CONFORMANCE_LIBRARY)
	install -D -m 644 -t "$(DESTDIR)$(INCLUDEDIR)" tools/conformance/shmrl_conformance.h
	install -D -m 644 -t "$(DESTDIR)$(LIBDIR)" $(CONFORMANCE_LIBRARY)
	sed 's|@LIBDIR@|$(LIBDIR)|; s|@VERSION@|$(VERSION)|' tools/conformance/shmrl-conformance.pc.in | \
		install -D -m 644 /dev/stdin "$(DESTDIR)$(LIBDIR)/pkgconfig/shmrl-conformance.pc"

uninstall-conformance:
	rm -f "$(DESTDIR)$(INCLUDEDIR)/shmrl_conformance.h" "$(DESTDIR)$(LIBDIR)/libshmrl-conformance.a" \
		"$(DESTDIR)$(LIBDIR)/pkgconfig/shmrl-conformance.pc"
