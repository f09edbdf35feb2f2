# Every target first installs what is missing (scripts/setup.sh).
.PHONY: all demo test test-newest lint bundle wheel fuzz stubs clean

all: build/build.ninja
	@scripts/setup.sh build
	cmake --build build --target kernseal

build/build.ninja:
	@scripts/setup.sh build
	cmake -S . -B build -G Ninja

demo: all
	@build/bin/kernseal demo

# The tests' downloads go on beside the build.
test: build/build.ninja
	@scripts/setup.sh build
	@scripts/setup.sh test & cmake --build build; built=$$?; wait $$! && exit $$built
	@scripts/test.sh

test-newest: all
	@scripts/setup.sh test
	@scripts/setup-triton.sh newest
	KERNSEAL_TRITON_PYTHON=$(CURDIR)/.deps/triton-newest/bin/python .deps/venv/bin/python -m pytest -q tests/triton

lint: all
	@scripts/setup.sh lint
	@scripts/lint.sh

bundle: all
	cmake --build build --target kernseal-gpu-tests
	@scripts/bundle.sh

wheel: all
	@scripts/setup.sh wheel
	.deps/venv/bin/python -m build --wheel --no-isolation --outdir build/dist

fuzz:
	@scripts/setup.sh fuzz
	@scripts/fuzz.sh

stubs:
	@scripts/generate-stubs.sh

clean:
	rm -rf build
