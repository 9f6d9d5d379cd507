package gputest

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/dynlib"
	"github.com/gosz/gosz/internal/base/ptx"
)

// A card describes a simulated device.
type card struct {
	memory, sharedMemory int
	isNewer              bool // than the machine code, so that it loads what stands in the place of the PTX
	Schedule
}

var cards = [...]card{
	{memory: 2 << 30, sharedMemory: 227 << 10},
	{memory: 1 << 20, sharedMemory: 64 << 10},
	{memory: 2 << 30, sharedMemory: 99 << 10, isNewer: true},
}

func simulated(t testing.TB, ordinal int) *gpu.Device {
	t.Helper()
	if gpuRequired() {
		t.Skip("GOSZ_TEST_GPU leaves the simulator out")
	}
	if runtime.GOOS != "linux" {
		t.Skip("the simulator runs on Linux only")
	}
	devices, err := simulators()
	require.NoError(t, err, "the simulator needs a C++17 compiler, named by CXX or else c++")
	return devices[ordinal]
}

var sanitizers []string

// folders returns where the simulator's sources are, and the root of gosz.
func folders() (sim, root string) {
	_, file, _, _ := runtime.Caller(0)
	sim = filepath.Join(filepath.Dir(file), "sim")
	return sim, filepath.Join(sim, "..", "..", "..", "..")
}

var simulators = sync.OnceValues(func() (devices [len(cards)]*gpu.Device, err error) {
	for i := range devices {
		if devices[i], err = cards[i].open(); err != nil {
			break
		}
	}
	return devices, err
})

var driver = sync.OnceValues(func() (string, error) {
	sim, _ := folders()
	return compile([]string{
		"-O2", "-flto", "-fno-semantic-interposition",
		filepath.Join(sim, "driver.cc"), filepath.Join(sim, "blocks.cc"), filepath.Join(sim, "fibers.cc"),
	}, "-ldl")
})

// open adds the card to the driver's devices.
func (c card) open() (*gpu.Device, error) {
	path, err := driver()
	if err != nil {
		return nil, err
	}
	library, err := dynlib.Open(path)
	if err != nil {
		return nil, err
	}
	add, err := dynlib.Symbol(library, "add_device")
	if err != nil {
		return nil, err
	}
	ordinal := dynlib.Call(add, []uintptr{
		uintptr(c.memory), uintptr(c.sharedMemory), uintptr(max(c.Resident, 1)), uintptr(c.Order), uintptr(c.Seed),
	})
	return gpu.OpenStandIn(path, int(int32(ordinal)), func(m *gpu.Module) ([]byte, error) {
		once, _ := translations.LoadOrStore(m, sync.OnceValues(func() (string, error) { return translate(m, path) }))
		library, err := once.(func() (string, error))()
		if c.isNewer {
			return ptx.Join([]byte("code for older cards"), []byte(library)), err
		}
		return []byte(library), err
	})
}

// translations has, for each module, a function that translates it once for all devices.
var translations sync.Map

// translate compiles a module's source for the simulator, and returns the library's path.
func translate(m *gpu.Module, driver string) (string, error) {
	sim, root := folders()
	// A GPU faults on a misaligned access, so the simulator traps on one too.
	return compile(slices.Concat(sanitizers, []string{
		"-O1", "-ffp-contract=off", "-fno-strict-aliasing", "-fno-semantic-interposition",
		"-fsanitize=alignment", "-fsanitize-undefined-trap-on-error",
		"-I", root, "-include", filepath.Join(sim, "device.h"), "-x", "c++", m.Source(),
	}), "-x", "none", driver, "-Wl,--version-script="+filepath.Join(sim, "exports.map"))
}

// compile builds a shared library and returns its path. It is kept in the user's cache, under the hash of its sources.
func compile(args []string, link ...string) (string, error) {
	args = append([]string{"-std=c++17", "-fPIC"}, args...)
	key, err := fingerprint(args, link)
	if err != nil {
		return "", err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	library := filepath.Join(cache, "gosz", "simulator", key+".so")
	if _, err := os.Stat(library); err == nil {
		return library, nil
	}
	if err := os.MkdirAll(filepath.Dir(library), 0o700); err != nil {
		return "", err
	}
	temporary := library + "." + rand.Text()
	if _, err := runCompiler(slices.Concat(args, link, []string{"-shared", "-o", temporary})); err != nil {
		return "", err
	}
	return library, os.Rename(temporary, library)
}

// fingerprint hashes a command line and every file that it includes. Reading them here also tells go test that
// a cached result depends on them.
func fingerprint(args, link []string) (string, error) {
	rules, err := runCompiler(append([]string{"-MM"}, args...))
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	hash.Write([]byte(strings.Join(slices.Concat(args, link), "\x00")))
	for word := range strings.FieldsSeq(strings.ReplaceAll(rules, `\ `, "\x00")) {
		if word == `\` || strings.HasSuffix(word, ":") {
			continue
		}
		text, err := os.ReadFile(strings.ReplaceAll(word, "\x00", " "))
		if err != nil {
			return "", err
		}
		hash.Write(text)
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:12]), nil
}

func runCompiler(args []string) (string, error) {
	command := exec.Command(cmp.Or(os.Getenv("CXX"), "c++"), args...)
	var messages strings.Builder
	command.Stderr = &messages
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", command, err, &messages)
	}
	return string(output), nil
}
