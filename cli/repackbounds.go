package cli

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/files/bounds"
	"github.com/gosz/gosz/internal/files/cf"
)

// namedBound matches a bound such as "abs=0.01".
const namedBound = `(abs|rel|pwrel|levelrel|psnr)\s*[=:]([^,]*)`

var (
	// variableBound matches the first item of a list such as "t:abs=0.01,u,v:exact,q:pwrel=0.01,abs=1e-9".
	variableBound = regexp.MustCompile(
		`(?i)^(.+?):\s*(?:exact|lossless|` + namedBound + `(?:,\s*(abs|pwrel)\s*=([^,]*))?)\s*(?:,|$)`)

	// misspeltBound matches what was meant as a bound, and so is no part of a name.
	misspeltBound = regexp.MustCompile(`(?i)=|:\s*(abs|rel|pwrel|levelrel|psnr|[-+.\d]|$)|^[\d.]+(e-?\d+)?$|^$`)
)

// parseVariables reads a list. Names that no bound follows take the file's.
func parseVariables(list string) (vars []bounds.Var, _ error) {
	for isMore := true; isMore; isMore = list != "" {
		var v bounds.Var
		names := list
		if match := variableBound.FindStringSubmatch(list); match != nil {
			bound, err := parseNamedBounds(match[2:])
			if err != nil {
				return nil, err
			}
			names, list, v.Bound, v.Exact = match[1], list[len(match[0]):], bound, bound == codec.Bound{}
		} else {
			list = ""
		}
		for name := range strings.SplitSeq(names, ",") {
			v.Name = strings.TrimSpace(name)
			if takesFileBound(v) && misspeltBound.MatchString(v.Name) {
				return nil, errors.New("write NAME, NAME:exact, or NAME:abs=E with any of abs, rel, pwrel, levelrel " +
					"and psnr; the decimal mark is a point")
			}
			vars = append(vars, v)
		}
	}
	return vars, nil
}

// parseNamedBounds reads modes and their numbers in turn. It returns the zero Bound if no mode is named.
func parseNamedBounds(words []string) (codec.Bound, error) {
	var all []codec.Bound
	for pair := range slices.Chunk(words, 2) {
		if mode, isNamed := bounds.ModeNamed(pair[0]); isNamed {
			parsed, err := parseBounds(mode, pair[1])
			if err != nil {
				return codec.Bound{}, err
			}
			all = append(all, parsed...)
		}
	}
	return bounds.Join(all)
}

func takesFileBound(v bounds.Var) bool { return !v.Exact && v.Bound == codec.Bound{} }

// gatherBounds completes the options' bounds from the flags, and from the file of bounds.
func (r *repacking) gatherBounds() (err error) {
	if r.Bound, err = bounds.Join(r.bounds); err != nil {
		return err
	}
	for i, v := range r.Vars {
		conflicts := func(earlier bounds.Var) bool { return earlier.Name == v.Name && earlier != v }
		if slices.ContainsFunc(r.Vars[:i], conflicts) {
			return fmt.Errorf("variable %s already has another bound", v.Name)
		}
	}
	if r.boundsFile != "" {
		file, err := bounds.Read(r.boundsFile)
		if err != nil {
			return err
		}
		r.addBoundsFile(file)
	}
	hasBound := r.Bound != codec.Bound{} || len(r.Vars) > 0
	bare := slices.IndexFunc(r.Vars, takesFileBound)
	switch {
	case r.plain && hasBound:
		return errors.New("--plain loses nothing, so it takes no bound: --portable takes one, and needs no plug-in")
	case !r.plain && !hasBound:
		return fmt.Errorf("%w: give --abs E, --rel E, --pwrel E, --psnr DB, --ratio R or --bounds FILE, or --plain",
			codec.ErrNoBound)
	case bare >= 0 && r.Bound == codec.Bound{}:
		return fmt.Errorf("%w for --var %s: give the file one, as in --rel 1e-3, or write NAME:abs=E",
			codec.ErrNoBound, r.Vars[bare].Name)
	}
	return nil
}

// addBoundsFile lets the flags count before the file. A pattern counts before one of the file's names only if it is
// exact, since --var '*' must not undo what the file spares.
func (r *repacking) addBoundsFile(file bounds.File) {
	var kept []bounds.Var
	for _, v := range file.Vars {
		paths := []string{strings.TrimPrefix(v.Name, "/")}
		isCovered := func(flag bounds.Var) bool {
			return slices.Contains(cf.NamesOf(paths), flag.Name) || flag.Exact && flag.Covers(paths)
		}
		if slices.ContainsFunc(r.Vars, isCovered) {
			continue
		}
		if kept = append(kept, v); file.AllowAbsent {
			r.MayBeAbsent = append(r.MayBeAbsent, v.Name)
		}
	}
	r.Bound, r.Vars = cmp.Or(r.Bound, file.Default), append(kept, r.Vars...)
}
