// Command buildkernels compiles a .cu file into the image that a package embeds:
//
//	buildkernels -cuda FOLDER [-sm 70,80,90] IN.cu OUT.fatbin.zst [more flags for nvcc]
//
// The image has machine code for each architecture, and PTX for newer cards.
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gosz/gosz/internal/base/ptx"
)

var (
	cuda          = flag.String("cuda", "/usr/local/cuda", "the toolkit's `folder`")
	architectures = flag.String("sm", "70,80,90", "the architectures to build for, from the oldest")
)

// No multiply and add may fuse on its own: the CPU must be able to repeat every rounding.
var nvccFlags = []string{"-ccbin", "g++", "-std=c++17", "-O3", "-I.", "-fmad=false", "-Wno-deprecated-gpu-targets"}

// A driver refuses PTX that is labelled newer than itself, and nvcc labels it with its own version. Version 8.7 is that
// of CUDA 12.8, the first for Blackwell. ptxas confirms that the kernels need no more when it assembles them so
// labelled.
var ptxVersion, oldestPTX = regexp.MustCompile(`(?m)^\.version .*$`), []byte(".version 8.7")

func main() {
	flag.Parse()
	if flag.NArg() < 2 {
		log.Fatal("usage: buildkernels -cuda FOLDER [-sm 70,80,90] IN.cu OUT.fatbin.zst [more flags for nvcc]")
	}
	if err := build(flag.Arg(0), flag.Arg(1), flag.Args()[2:]); err != nil {
		log.Fatal(err)
	}
}

func build(source, output string, moreFlags []string) (err error) {
	folder, err := os.MkdirTemp("", "gosz-kernels-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()

	targets := strings.Split(*architectures, ",")
	failures := make([]error, len(targets))
	var all sync.WaitGroup
	var images []string
	for i, sm := range targets {
		stem := filepath.Join(folder, sm)
		all.Go(func() { failures[i] = compile(source, stem, sm, moreFlags) })
		images = append(images, fmt.Sprintf("--image3=kind=elf,sm=%s,file=%s.cubin", sm, stem))
	}
	all.Wait()
	if err := errors.Join(failures...); err != nil {
		return err
	}
	fatbin := filepath.Join(folder, "fatbin")
	if err := run("fatbinary", append(images, "-64", "--compress=false", "--create="+fatbin)...); err != nil {
		return err
	}
	if err := appendPTX(fatbin, filepath.Join(folder, targets[len(targets)-1]+".ptx")); err != nil {
		return err
	}
	// All architectures at once take half of what nvcc's own compression leaves, and suit any driver. The C library
	// packs them a fifth smaller than Go's does.
	return run("zstd", "-19", "--single-thread", "--quiet", "--force", "-o", output, fatbin)
}

func appendPTX(fatbinPath, textPath string) error {
	fatbin, err := os.ReadFile(fatbinPath)
	if err != nil {
		return err
	}
	text, err := os.ReadFile(textPath)
	if err != nil {
		return err
	}
	image := ptx.Join(fatbin, text)
	if back, _ := ptx.Text(image); !bytes.Equal(back, text) {
		return errors.New("the PTX does not survive being packed")
	}
	return os.WriteFile(fatbinPath, image, 0o600)
}

// compile writes stem.ptx and stem.cubin.
func compile(source, stem, sm string, moreFlags []string) error {
	own := []string{"-ptx", "-arch=compute_" + sm, "-o", stem + ".ptx", source}
	if err := run("nvcc", slices.Concat(nvccFlags, moreFlags, own)...); err != nil {
		return err
	}
	text, err := os.ReadFile(stem + ".ptx")
	if err != nil {
		return err
	}
	if err := os.WriteFile(stem+".ptx", ptxVersion.ReplaceAll(text, oldestPTX), 0o600); err != nil {
		return err
	}
	if err := run("ptxas", "-arch=sm_"+sm, "--fmad=false", "-o", stem+".cubin", stem+".ptx"); err != nil {
		return err
	}
	var listing bytes.Buffer
	if err := runInto(&listing, "nvdisasm", "--print-code", "--no-dataflow", stem+".cubin"); err != nil {
		return err
	}
	if kernels := withPredicatedReductions(listing.String()); kernels != nil {
		return fmt.Errorf("%s: for sm_%s, ptxas put a REDUX under a predicate in %s: "+
			"make the warp reduction unconditional, and put the condition on its operand or its result",
			source, sm, strings.Join(kernels, ", "))
	}
	if kernels := withEarlyAccesses(listing.String()); kernels != nil {
		return fmt.Errorf("%s: for sm_%s, global memory is touched before await_earlier_kernels in %s",
			source, sm, strings.Join(kernels, ", "))
	}
	return nil
}

var predicatedReduction = regexp.MustCompile(`@!?U?P\d +REDUX`)

// withPredicatedReductions lists the kernels that have one. ptxas 12.9 and 13 may leave such a test in a uniform
// predicate, and then guard the REDUX by the ordinary predicate of the same number. The simulator cannot show that.
func withPredicatedReductions(listing string) []string {
	return kernelsWith(predicatedReduction, listing)
}

var earlyAccess = regexp.MustCompile(`(?s)\s(LDG|STG|ATOMG|REDG)\b.*\sACQBULK\b`)

// withEarlyAccesses lists the kernels that may see memory before the kernel ahead has written it. The compiler is free
// to move a load_constant above the wait, and the simulator cannot show that either.
func withEarlyAccesses(listing string) []string { return kernelsWith(earlyAccess, listing) }

func kernelsWith(pattern *regexp.Regexp, listing string) (kernels []string) {
	for section := range strings.SplitSeq(listing, "\n.text.") {
		if name, code, _ := strings.Cut(section, ":"); pattern.MatchString(code) {
			kernels = append(kernels, name)
		}
	}
	return kernels
}

func run(tool string, args ...string) error { return runInto(os.Stdout, tool, args...) }

func runInto(output io.Writer, tool string, args ...string) error {
	command := exec.Command(filepath.Join(*cuda, "bin", tool), args...)
	command.Stdout, command.Stderr = output, os.Stderr
	if err := command.Run(); err != nil {
		return fmt.Errorf("%s: %w", tool, err)
	}
	return nil
}
