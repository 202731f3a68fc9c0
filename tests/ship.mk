.PHONY: check-install

check-install: ## as root, follow the manual in a container: from the packages, and from a clone
	@tools/packages.sh install
	@tests/support/run.sh tests/ship/install.sh
