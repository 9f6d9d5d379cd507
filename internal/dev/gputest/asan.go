//go:build asan

package gputest

// Under go test -asan, the kernels are checked too. A template's shared memory gets red zones only if the linker
// can make it local. The fibers' stacks are not the sanitizer's, so arrays there are checked by their bounds.
func init() {
	sanitizers = []string{"-g", "-fsanitize=address,bounds", "--param=asan-stack=0", "-flto"}
}
