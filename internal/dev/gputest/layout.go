package gputest

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var wordBoundary = regexp.MustCompile(`([a-z])([A-Z])`)

// SameLayouts checks that Go structs have the layouts of their twins in a CUDA source, which is named from the root of
// gosz. The keys are the twins' names in namespace gosz. A field such as fillCount must lie where fill_count does, and
// be as large. A Go struct may stop short of its twin's last members.
func SameLayouts(t *testing.T, source string, twins map[string]any) {
	t.Helper()
	if gpuRequired() {
		t.Skip("GOSZ_TEST_GPU leaves the compiler out")
	}
	program := fmt.Sprintf("#include <cstddef>\n#include %q\nusing namespace gosz;\n", source)
	for name, value := range twins {
		for field := range reflect.TypeOf(value).Fields() {
			if field.Name == "_" {
				continue
			}
			member := strings.ToLower(wordBoundary.ReplaceAllString(field.Name, "${1}_$2"))
			program += fmt.Sprintf("static_assert(offsetof(%[1]s, %[2]s) == %[3]d && sizeof(%[1]s::%[2]s) == %[4]d);\n",
				name, member, field.Offset, field.Type.Size())
		}
	}
	file := filepath.Join(t.TempDir(), "layouts.cc")
	require.NoError(t, os.WriteFile(file, []byte(program), 0o600))
	sim, root := folders()
	_, err := runCompiler([]string{
		"-std=c++17", "-fsyntax-only", "-I", root, "-include", filepath.Join(sim, "device.h"), file,
	})
	require.NoError(t, err)
}
