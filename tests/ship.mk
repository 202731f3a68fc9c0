.PHONY: check-install install-test-packages install-test-clone

check-install: ## as root, follow the manual in a container: from the packages, and from a clone
	@tools/packages.sh install
	@$(MAKE) --no-print-directory --output-sync --keep-going install-test-packages install-test-clone

install-test-packages install-test-clone: install-test-%:
	@tests/support/run.sh tests/ship/from_$*.sh
