package bench

import (
	"math"
	"os"
	"path"
	"regexp"
	"strconv"
	"strings"
	"syscall"
)

// availableMemory returns the bytes that this process may still take, from the machine and within its limits.
func availableMemory() int {
	available := cgroupLimit()
	if free := readKilobytes("/proc/meminfo", "MemAvailable"); free > 0 {
		available = min(available, free+readKilobytes("/proc/meminfo", "SwapFree"))
	}
	for resource, used := range map[int]string{syscall.RLIMIT_AS: "VmSize", syscall.RLIMIT_DATA: "VmData"} {
		var limit syscall.Rlimit
		if syscall.Getrlimit(resource, &limit) == nil && limit.Cur < math.MaxInt {
			available = min(available, int(limit.Cur)-readKilobytes("/proc/self/status", used))
		}
	}
	return max(available, 0)
}

// readKilobytes returns the bytes in a line such as "MemAvailable: 1024 kB", or zero if there is none.
func readKilobytes(file, name string) int {
	text, _ := os.ReadFile(file)
	match := regexp.MustCompile(`(?m)^` + name + `:\s*(\d+) kB`).FindSubmatch(text)
	if match == nil {
		return 0
	}
	kilobytes, _ := strconv.Atoi(string(match[1]))
	return kilobytes << 10
}

// cgroupLimit returns the limit that a container or a batch system such as Slurm has set.
func cgroupLimit() int {
	limit := math.MaxInt
	text, _ := os.ReadFile("/proc/self/cgroup")
	for line := range strings.Lines(string(text)) {
		_, line, _ = strings.Cut(strings.TrimSpace(line), ":")
		controller, group, _ := strings.Cut(line, ":")
		// Version 2 names no controller.
		file, ok := map[string]string{"": "memory.max", "memory": "memory.limit_in_bytes"}[controller]
		// Every group above this one limits it too.
		for ; ok; group = path.Dir(group) {
			value, _ := os.ReadFile(path.Join("/sys/fs/cgroup", controller, group, file))
			if size, err := strconv.Atoi(strings.TrimSpace(string(value))); err == nil {
				limit = min(limit, size)
			}
			ok = group != path.Dir(group)
		}
	}
	return limit
}
