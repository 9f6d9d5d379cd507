//go:build !linux

package bench

// availableMemory does not ask the system, and returns a limit that few machines pass.
func availableMemory() int { return 256 << 30 }
