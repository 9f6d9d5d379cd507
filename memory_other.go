//go:build !linux

package gosz

func machineMemory() int { return 256 << 30 }
