PREFIX ?= /usr/local
SWIFT_FLAGS ?=
CHECK_IMPORTS = --explicit-target-dependency-import-check error
RELEASE = swift build -c release --static-swift-stdlib $(CHECK_IMPORTS) $(SWIFT_FLAGS)
BINARY = .build/release/threadmill
LAB = .build/release/threadmill-lab
VENV = .build/venv
PYTHON_SOURCES = examples Sources/Libraries/Markup/generate_entities.py Tools/check_modules.py Tools/compare.py
SEEDS ?= 600

.PHONY: demo run build test test-all test-compose lint format bench simulate fuzz soak install package libraries lab tools clean

demo: build
	$(BINARY) run --once --demo
	@deploy/show-output.sh $(BINARY) out-demo

# Status 3 means that something could not be read, which the files say.
run: build
	$(BINARY) run --once || [ $$? -eq 3 ]
	@deploy/show-output.sh $(BINARY) out

build: libraries
	$(RELEASE) --product threadmill

test: libraries
	swift test $(CHECK_IMPORTS) $(SWIFT_FLAGS)

test-all: test simulate fuzz tools
	PATH="$(CURDIR)/.build/compose/bin:$$PATH" $(VENV)/bin/pytest -q Tests/Integration

# Needs a Docker engine, so it is no part of test-all.
test-compose: $(VENV)/ready
	$(VENV)/bin/pytest --exitfirst --verbose Tests/Compose

lint: $(VENV)/ready
	@deploy/install-packages.sh shellcheck
	swift format lint --strict --recursive Package.swift Sources Tests Tools
	$(VENV)/bin/python Tools/check_modules.py
	shellcheck .ci/run examples/*.sh deploy/*.sh deploy/folder/*.sh deploy/debian/post* deploy/debian/prerm
	$(VENV)/bin/ruff check $(PYTHON_SOURCES) Tests/Integration Tests/Compose
	$(VENV)/bin/ruff format --check $(PYTHON_SOURCES) Tests/Integration Tests/Compose
	$(VENV)/bin/mypy --strict $(PYTHON_SOURCES)

format: $(VENV)/ready
	swift format --in-place --recursive Package.swift Sources Tests Tools
	$(VENV)/bin/ruff format $(PYTHON_SOURCES) Tests/Integration Tests/Compose

bench: lab $(VENV)/ready
	@deploy/install-packages.sh openssl ca-certificates time
	$(LAB) bench docs/images

simulate: lab
	$(LAB) simulate $(SEEDS)

fuzz: lab
	$(LAB) fuzz 100000

soak: lab
	$(LAB) soak 20

install: build
	install -D -s $(BINARY) "$(DESTDIR)$(PREFIX)/bin/threadmill"

package: build
	@deploy/install-packages.sh dpkg-dev
	deploy/make-deb.sh $(BINARY) dist

libraries:
	@deploy/install-packages.sh librdkafka-dev libcurl4-openssl-dev libmicrohttpd-dev libsqlite3-dev libxxhash-dev \
		libssl-dev libutf8proc-dev libxml2-dev zlib1g-dev libzstd-dev pkg-config binutils ca-certificates

lab: build
	$(RELEASE) --product threadmill-lab

# Debian's Compose is too old for the file, so without Docker's own it comes from conda-forge.
tools: $(VENV)/ready
	@deploy/install-packages.sh chromium fonts-dejavu-core promtool=prometheus dpkg-dev git curl jq kcat sqlite3 \
		fakeroot fish lintian man-db postgresql systemd-analyze=systemd zsh
	@docker compose version >/dev/null 2>&1 || [ -x .build/compose/bin/docker-compose ] \
		|| ! command -v micromamba >/dev/null || micromamba create -q -y -p "$(CURDIR)/.build/compose" -c conda-forge docker-compose

$(VENV)/ready: Tests/Integration/requirements.txt
	@deploy/install-packages.sh python3 python3-venv
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install -q -r $<
	touch $@

clean:
	rm -rf .build dist
