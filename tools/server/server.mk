SERVER_FILTER = $(DATADIR)/shmrl/fail2ban.conf

$(BUILD)/tools/server/%.o: tools/server/%.c
	@mkdir -p $(@D)
	$(COMPILE) -fPIC -fno-plt $(LTO) -c $< -o $@

.PHONY: install-server uninstall-server
uninstall: uninstall-server

install-server: install-library
	install -D -m 644 tools/server/fail2ban.conf "$(DESTDIR)$(SERVER_FILTER)"

uninstall-server:
	rm -f "$(DESTDIR)$(SERVER_FILTER)"
