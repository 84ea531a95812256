export PATH := $(CURDIR)/.tools/bin:$(CURDIR)/node_modules/.bin:$(PATH)
# Make 3.81 runs simple commands without a shell, and then ignores the PATH above.
SHELL := /usr/bin/env bash

CLUSTER_TOOLS := etcd kube-apiserver kube-controller-manager kubectl helm
DEPENDENCIES := node_modules/.package-lock.json

.PHONY: help run demo demo-cluster test lint build generate format bench soak interop clean node

help: ## List the targets
	@grep -hE '^[a-z-]+:.*## ' $(MAKEFILE_LIST) | awk -F':.*## ' '{printf "  %-14s %s\n", $$1, $$2}'

run: build ## Start one collector with no config, cluster or database
	node dist/cli/metricmeta.js collector

demo: build ## Show the whole product on a local API server and Prometheus
	@scripts/tools.sh $(CLUSTER_TOOLS) prometheus postgres
	node examples/demo/main.ts

demo-cluster: build ## Show three collectors sharing roll-ups through Kafka and PostgreSQL
	@scripts/tools.sh postgres
	@scripts/kafka.sh
	node examples/demo-cluster/main.ts

test: lint build ## Lint, type-check and run every test; ONLY=path narrows the tests
	@scripts/tools.sh $(CLUSTER_TOOLS) prometheus prometheus-current postgres go alertmanager
	@scripts/browser.sh
	@scripts/kafka.sh
	vitest run $(ONLY)

lint: $(DEPENDENCIES) ## Check format, lint rules, import layers, types and generated files
	prettier --check --log-level warn .
	oxlint --type-aware --deny-warnings
	tsc --noEmit
	tsc -p web
	node scripts/generate.ts --check

build: $(DEPENDENCIES) ## Compile into dist/
	node scripts/build.js

generate: $(DEPENDENCIES) ## Rewrite the CRDs and the reference docs from the schemas
	node scripts/generate.ts

format: $(DEPENDENCIES) ## Format all files
	prettier --write --log-level warn .

bench: build ## Measure beside vmagent (from PATH or VMAGENT); ONLY=name picks a benchmark
	@scripts/tools.sh $(CLUSTER_TOOLS) postgres
	@scripts/kafka.sh
	node test/bench/main.ts $(ONLY)

interop: build ## Send from other languages' SDKs and clients, and vmagent (from PATH or VMAGENT)
	@scripts/tools.sh go
	vitest run --config test/interop/vitest.config.ts $(ONLY)

soak: build ## Run a load through every fault, about 45 minutes, on Linux; ONLY=name picks faults
	@scripts/tools.sh postgres
	node test/soak/main.ts $(ONLY)

clean: ## Remove build output and links to tools; the tool cache stays
	rm -rf dist .tools

node:
	@scripts/tools.sh node

$(DEPENDENCIES): package-lock.json | node
	npm ci --ignore-scripts --no-audit --no-fund
