# Using gosz needs Go alone, and testing it a C++ compiler too. CUDA 12.9 is needed only to rebuild the kernels and
# for the cuda build tag. `make toolkit` installs it from conda-forge into CUDA_HOME, with micromamba.
TOOLS ?= $(HOME)/.cache/gosz
CUDA_HOME = $(TOOLS)/cuda

SOURCES := $(shell find bench examples internal pipeline stage tucker variants -name '*.cu')
HEADERS := $(shell find codec gpu internal pipeline stage tucker variants -name '*.cuh')
KERNELS := $(SOURCES:.cu=.fatbin.zst)
C_FILES = $(shell git ls-files '*.cu' '*.cuh' '*.cc' '*.[ch]')

compile = go run ./internal/dev/buildkernels -cuda $(CUDA_HOME) $(1) $(2)
WITH_CUDA = CGO_CFLAGS="-I$(CUDA_HOME)/targets/x86_64-linux/include -Wno-deprecated-declarations" \
	CGO_LDFLAGS="-L$(CUDA_HOME)/targets/x86_64-linux/lib/stubs"

VERSION := $(shell sed -n 's/^const Version = "\(.*\)"/\1/p' gosz.go)
PREFIX ?= bin
PYTHON ?= python3

# The linter's cache holds findings with their paths, so one that checkouts share reports files that are not here.
export GOLANGCI_LINT_CACHE = $(CURDIR)/.cache/lint

.PHONY: build demo lib wheel dist dist-test test race-test gpu-test twin-test bindings-test fuzz
.PHONY: format lint cross toolkit kernels check-size check-generated check-simd

build:
	go build -o bin/gosz ./cmd/gosz

demo: build
	bin/gosz bench --rel 1e-3

# GOSZ_STAGES may name the folder of a Go package that registers stages or codecs of its own.
lib:
	GOSZ_STAGES="$(GOSZ_STAGES)" go run ./internal/dev/buildlib -prefix "$(PREFIX)"

wheel:
	$(PYTHON) -m hatchling build -t wheel -d dist

dist:
	PYTHON=$(PYTHON) .ci/dist $(VERSION) $(PLATFORMS)

test:
	go test ./...

# These packages start goroutines or share state between calls. The detector allocates, and makes arithmetic slow.
# So it gets no real fields, and the simulator only for the tests that keep several chunks or slabs in flight.
CONCURRENT = . ./gpu ./internal/base/parallel ./internal/base/reuse ./internal/store/... ./internal/files/repack \
	./stencil ./tucker/... ./bench/internal/...
race-test:
	GOSZ_TEST_DATA= go test -race -short -skip 'AllocatesNothing|AgainstTheReference|LayoutCosts|/simulator' $(CONCURRENT)
	GOSZ_TEST_DATA= go test -race -short -run '(Devices|AnyShare|Geometry|LimitsHold)/simulator' . ./stencil ./tucker

# Go fuses multiply and add on arm64, so that is where a missing conversion shows.
twin-test:
	go test -tags noasm -run 'Golden|Bound' .
	CGO_ENABLED=0 GOARCH=arm64 go test -exec 'qemu-aarch64 -L /usr/aarch64-linux-gnu' -run 'Golden/^$$' .
	ASAN_OPTIONS=detect_leaks=0 go test -asan -run 'Fuzz|Contract/simulator/damage|Contract/./simulator/damage' ./variants/...

# It installs the wheel into a new environment, which also sees the packages of PYTHON.
.cache/venv: wheel
	$(PYTHON) -m venv --clear --system-site-packages $@
	$@/bin/python -m pip install -q --no-index --no-deps dist/gosz-$(VERSION)-py3-none-linux_*.whl

bindings-test: lib .cache/venv
	.cache/venv/bin/python -B -m pytest -q --ignore bindings/tests/platforms

dist-test: dist .cache/venv
	TOOLS=$(TOOLS) .cache/venv/bin/python -B -m pytest -q bindings/tests/platforms

# The fuzzers run in turn. Their finds go to testdata/fuzz, where the tests replay them.
# Without a limit, they would spend nearly all their time shrinking inputs that only add coverage.
FUZZTIME ?= 5m
fuzz:
	@set -e; git grep -o '^func Fuzz[A-Za-z0-9]*' -- '*_test.go' | while IFS=': ' read -r file _ name; do \
		go test -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 100x ./$$(dirname $$file); \
	done

gpu-test: toolkit
	GOSZ_TEST_GPU=1 go test -count=1 ./...
	GOSZ_TEST_GPU=1 $(WITH_CUDA) go test -count=1 -tags cuda ./...

format:
	golangci-lint fmt
	clang-format -i $(C_FILES)
	ruff format bindings bench

lint: toolkit
	go vet ./...
	$(WITH_CUDA) go vet -tags cuda ./...
	golangci-lint run
	$(WITH_CUDA) golangci-lint run --build-tags cuda ./gpu/... .
	cd internal/base/simd/generate && go vet . && golangci-lint run
	@clang-format --dry-run --Werror $(C_FILES) || { echo "run make format"; exit 1; }
	@! grep -nE '.{121}' $(C_FILES) || { echo "those lines pass 120 columns"; exit 1; }
	ruff check
	ruff format --check bindings bench
	mypy

cross: toolkit
	$(WITH_CUDA) go build -tags cuda -o /dev/null ./cmd/gosz
	CGO_ENABLED=0 go build ./...
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 go build ./...
	CGO_ENABLED=0 GOOS=windows GOARCH=amd64 go build ./...

toolkit:
	@test -x $(CUDA_HOME)/bin/zstd || micromamba create -y -q -p $(CUDA_HOME) --override-channels -c conda-forge \
		cuda-version=12.9 cuda-nvcc-impl=12.9.86 \
		cuda-nvcc-tools=12.9.86 cuda-cudart-dev cuda-driver-dev cuda-cccl cuda-cuobjdump cuda-nvdisasm zstd=1.5.7

kernels: $(KERNELS)

%.fatbin.zst: %.cu $(HEADERS) | toolkit
	$(call compile,$<,$@)

KERNEL_BUDGET_MIB = 16
check-size:
	@size=$$(cat $(KERNELS) | wc -c); echo "the kernels take $$((size >> 10)) KiB of their $(KERNEL_BUDGET_MIB) MiB"; \
		test $$size -le $$(($(KERNEL_BUDGET_MIB) << 20))

# One image's build keeps up to three cores busy, but not to its end.
check-generated: toolkit
	@$(MAKE) --no-print-directory -j 2 check-simd $(SOURCES:.cu=.current)

check-simd:
	@mkdir -p .cache
	@cat internal/base/simd/avx2* internal/base/simd/absent.go > .cache/simd && go generate ./internal/base/simd
	@cat internal/base/simd/avx2* internal/base/simd/absent.go | cmp -s - .cache/simd || { echo "the AVX2 code was stale, and is now rebuilt"; exit 1; }

%.current: %.cu
	@.ci/check-image $< $(TOOLS)/current-images $(CUDA_HOME) $(call compile,$<,{output})
