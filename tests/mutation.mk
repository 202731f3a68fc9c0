.PHONY: mutants

mutants: ## break the code on purpose and see a test fail each time; MUTANTS='name...' picks some
	@tests/mutation/run.sh $(MUTANTS)
