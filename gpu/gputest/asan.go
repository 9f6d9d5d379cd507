//go:build asan

package gputest

// Under go test -asan, the kernels are checked too. Without weak symbols, shared memory gets its red zones.
// The fibers' stacks are not the sanitizer's, so arrays there are checked by their bounds.
func init() {
	sanitizers = []string{"-g", "-fsanitize=address,bounds", "--param=asan-stack=0", "-fno-weak"}
}
