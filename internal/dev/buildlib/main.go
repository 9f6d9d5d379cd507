// Command buildlib builds the C library, its headers and the HDF5 plug-in, on any system that has Go and a C compiler.
// Run it from the repository's root. It obeys CC, and GOSZ_STAGES, the folder of a Go package whose stages and codecs
// the library is to know by name.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

func main() {
	prefix := flag.String("prefix", "bin", "the `folder` that gets include/ and lib/")
	platform := flag.String("platform", runtime.GOOS+"/"+runtime.GOARCH, "another needs a CC that builds for it")
	withCommand := flag.Bool("command", false, "also build the command, into bin/")
	flag.Parse()
	log.SetFlags(0)
	if err := run(*prefix, *platform, *withCommand); err != nil {
		log.Fatal(err)
	}
}

// A build is for one platform.
type build struct {
	system
	prefix      string
	goFlags     []string
	environment []string
}

func run(prefix, platform string, withCommand bool) error {
	goos, goarch, _ := strings.Cut(platform, "/")
	s, ok := systems[goos]
	if !ok {
		return fmt.Errorf("the C library builds for linux, darwin and windows, and not for %q", goos)
	}
	b := &build{
		system: s, prefix: prefix, goFlags: []string{"-trimpath", "-buildvcs=false"},
		environment: []string{"GOOS=" + goos, "GOARCH=" + goarch},
	}
	if stages := os.Getenv("GOSZ_STAGES"); stages != "" {
		scratch, err := os.MkdirTemp("", "gosz-stages-")
		if err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(scratch) }() // The system clears what stays.
		if err := b.importStages(stages, scratch); err != nil {
			return err
		}
	}
	steps := []func() error{b.makeHeaders, b.makeLibrary, b.makePlugin}
	if withCommand {
		steps = append(steps, b.makeCommand)
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (b *build) makeHeaders() error {
	source, err := os.ReadFile("gosz.go")
	if err != nil {
		return err
	}
	version := regexp.MustCompile(`const Version = "(.*)"`).FindSubmatch(source)[1]
	for from, to := range map[string]string{
		"bindings/c/gosz.h":         "include/gosz.h",
		"bindings/fortran/gosz.f90": "include/gosz.f90",
		"bindings/c/gosz.pc.in":     "lib/pkgconfig/gosz.pc",
	} {
		text, errRead := os.ReadFile(from)
		text = []byte(strings.NewReplacer("@VERSION@", string(version), "@RPATH@", b.rpath).Replace(string(text)))
		to = filepath.Join(b.prefix, to)
		if err := cmp.Or(errRead, os.MkdirAll(filepath.Dir(to), 0o777), os.WriteFile(to, text, 0o666)); err != nil {
			return err
		}
	}
	return nil
}

func (b *build) makeLibrary() error {
	root, errRoot := os.Getwd()
	folder, errFolder := filepath.Abs(filepath.Join(b.prefix, "lib"))
	if err := cmp.Or(errRoot, errFolder); err != nil {
		return err
	}
	// The linker runs in a folder of Go's choosing.
	var flags []string
	for _, flag := range b.libraryFlags {
		flags = append(flags, `"`+strings.NewReplacer("{root}", root, "{lib}", folder).Replace(flag)+`"`)
	}
	output := filepath.Join(folder, b.library)
	ldflags := "-s -w -extldflags '" + strings.Join(flags, " ") + "'"
	if err := b.goBuild("1", "-buildmode=c-shared", "-ldflags", ldflags, "-o", output, "./bindings/c"); err != nil {
		return err
	}
	// This header declares the Go side of each call. Programs include gosz.h.
	return os.Remove(strings.TrimSuffix(output, filepath.Ext(output)) + ".h")
}

func (b *build) makePlugin() error {
	output := filepath.Join(b.prefix, "lib", "plugin", b.plugin)
	compiler, err := b.call("go", "env", "CC")
	if err := cmp.Or(err, os.MkdirAll(filepath.Dir(output), 0o777)); err != nil {
		return err
	}
	_, err = b.call(slices.Concat(strings.Fields(compiler), b.pluginFlags, []string{
		"-O2", "-Wall", "-Wextra", "-shared", "-Ibindings/c", `-DGOSZ_LIBRARY="` + b.loadName + `"`,
		"-o", output, "bindings/hdf5/filter.c",
	}, b.pluginLibraries)...)
	return err
}

func (b *build) makeCommand() error {
	folder := filepath.Join(b.prefix, "bin") + string(filepath.Separator)
	if b.linksCommand {
		return b.goBuild("1", "-ldflags", "-s -w -linkmode=external", "-o", folder, "./cmd/gosz")
	}
	return b.goBuild("0", "-ldflags", "-s -w", "-o", folder, "./cmd/gosz")
}

func (b *build) goBuild(cgo string, args ...string) error {
	with := *b
	with.environment = append(slices.Clip(b.environment), "CGO_ENABLED="+cgo)
	_, err := with.call(slices.Concat([]string{"go", "build"}, b.goFlags, args)...)
	return err
}

// call runs a program, and returns what it prints.
func (b *build) call(words ...string) (string, error) {
	command := exec.Command(words[0], words[1:]...)
	command.Env, command.Stderr = append(os.Environ(), b.environment...), os.Stderr
	output, err := command.Output()
	if errors.As(err, new(*exec.ExitError)) {
		err = fmt.Errorf("%s: %w", strings.Join(words, " "), err)
	}
	return strings.TrimSpace(string(output)), err
}
