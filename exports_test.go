package gosz_test

import (
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var writeExports = flag.Bool("write-exports", false, "rewrite "+exportsFile)

const exportsFile, maxExports = "testdata/exports.txt", 320

// Each exported name is one more for users to read past, so a new one must show in a diff.
func TestTheListOfExportsIsCurrent(t *testing.T) {
	names := exports(t)
	if *writeExports {
		require.NoError(t, os.WriteFile(exportsFile, []byte(strings.Join(names, "\n")+"\n"), 0o644))
	}
	listed, err := os.ReadFile(exportsFile)
	require.NoError(t, err)
	assert.Equal(t, strings.Fields(string(listed)), names, "run go test -run Exports . -write-exports")
	assert.LessOrEqual(t, len(names), maxExports)
}

// exports returns the constants, variables, types and functions that another module can import, under any build tags.
func exports(t *testing.T) (names []string) {
	require.NoError(t, filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name := entry.Name()
		if isHidden := name != "." && name[0] == '.'; entry.IsDir() && (isHidden || name == "internal") {
			return fs.SkipDir
		}
		if !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil || file.Name.Name == "main" {
			return err
		}
		folder := filepath.ToSlash(filepath.Join("gosz", filepath.Dir(path)))
		for _, declared := range declaredIn(file) {
			if declared.IsExported() {
				names = append(names, folder+"."+declared.Name)
			}
		}
		return nil
	}))
	slices.Sort(names)
	return slices.Compact(names)
}

// declaredIn leaves out methods.
func declaredIn(file *ast.File) (names []*ast.Ident) {
	ast.Inspect(file, func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.File, *ast.GenDecl:
			return true
		case *ast.FuncDecl:
			if n.Recv == nil {
				names = append(names, n.Name)
			}
		case *ast.TypeSpec:
			names = append(names, n.Name)
		case *ast.ValueSpec:
			names = append(names, n.Names...)
		}
		return false
	})
	return names
}
