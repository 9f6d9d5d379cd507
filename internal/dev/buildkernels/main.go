// Command buildkernels compiles a .cu file into the image that a package embeds:
//
//	buildkernels -cuda FOLDER [-sm 70,80,90] IN.cu OUT.fatbin.zst [more flags for nvcc]
//
// The image has machine code for each architecture, and PTX for newer cards.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/klauspost/compress/zstd"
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
		if i == len(targets)-1 {
			images = append(images, fmt.Sprintf("--image3=kind=ptx,sm=%s,file=%s.ptx", sm, stem))
		}
	}
	all.Wait()
	if err := errors.Join(failures...); err != nil {
		return err
	}
	fatbin := filepath.Join(folder, "fatbin")
	if err := run("fatbinary", append(images, "-64", "--compress=false", "--create="+fatbin)...); err != nil {
		return err
	}
	return compress(output, fatbin)
}

// compile writes stem.ptx and stem.cubin.
func compile(source, stem, sm string, moreFlags []string) error {
	own := []string{"-ptx", "-arch=compute_" + sm, "-o", stem + ".ptx", source}
	if err := run("nvcc", slices.Concat(nvccFlags, moreFlags, own)...); err != nil {
		return err
	}
	ptx, err := os.ReadFile(stem + ".ptx")
	if err != nil {
		return err
	}
	if err := os.WriteFile(stem+".ptx", ptxVersion.ReplaceAll(ptx, oldestPTX), 0o600); err != nil {
		return err
	}
	return run("ptxas", "-arch=sm_"+sm, "--fmad=false", "-o", stem+".cubin", stem+".ptx")
}

func run(tool string, args ...string) error {
	command := exec.Command(filepath.Join(*cuda, "bin", tool), args...)
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	if err := command.Run(); err != nil {
		return fmt.Errorf("%s: %w", tool, err)
	}
	return nil
}

// compress takes all architectures at once. That is half the size of nvcc's own compression, and suits any driver.
func compress(output, fatbin string) error {
	image, err := os.ReadFile(fatbin)
	if err != nil {
		return err
	}
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBestCompression))
	if err != nil {
		return err
	}
	return os.WriteFile(output, encoder.EncodeAll(image, nil), 0o644)
}
