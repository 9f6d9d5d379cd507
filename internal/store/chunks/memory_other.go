//go:build !linux

package chunks

func machineMemory() int { return 256 << 30 }

func useHugePages([]byte) {}
