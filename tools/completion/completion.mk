COMPLETIONDIR ?= $(DATADIR)/bash-completion/completions

.PHONY: install-completion uninstall-completion
install: install-completion
uninstall: uninstall-completion

install-completion:
	install -D -m 644 tools/completion/shmrl.bash "$(DESTDIR)$(COMPLETIONDIR)/shmrl"
	ln -sf shmrl "$(DESTDIR)$(COMPLETIONDIR)/shmrl-watchdog"

uninstall-completion:
	rm -f "$(DESTDIR)$(COMPLETIONDIR)/shmrl" "$(DESTDIR)$(COMPLETIONDIR)/shmrl-watchdog"
