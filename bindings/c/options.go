package main

// #include "private.h"
import "C"

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
)

const knownFlags = C.GOSZ_NO_FILL_DETECTION | C.GOSZ_EXACT_ZEROS | C.GOSZ_REWRITABLE | C.GOSZ_EXACT_EXTREMES |
	C.GOSZ_VALID_RANGE | C.GOSZ_NO_CHECKSUM | C.GOSZ_KEEP_MEAN | C.GOSZ_KEEP_SIGNS | C.kLoseNothing

// switches are the flags that stand for an option each.
var switches = map[C.int]gosz.Option{
	C.GOSZ_NO_FILL_DETECTION: gosz.WithoutFillDetection(),
	C.GOSZ_EXACT_ZEROS:       gosz.WithExactZeros(),
	C.GOSZ_EXACT_EXTREMES:    gosz.WithExactExtremes(),
	C.GOSZ_NO_CHECKSUM:       gosz.WithoutChecksum(),
	C.GOSZ_KEEP_MEAN:         gosz.WithKeptMean(),
	C.GOSZ_KEEP_SIGNS:        gosz.WithKeptSigns(),
}

//export goszCheck
func goszCheck(m *C.messages, code C.int, o *C.gosz_options) C.int {
	return guard(m, func() error {
		t, err := typeOf(code)
		if err != nil {
			return err
		}
		_, _, err = jobOf(codec.Array{Type: t}, o)
		return err
	})
}

// jobOf returns what the options would do with an array, and the options as Go takes them.
func jobOf(a codec.Array, o *C.gosz_options) (codec.Job, []gosz.Option, error) {
	options, err := optionsOf(o)
	if err != nil {
		return codec.Job{}, nil, err
	}
	job, err := gosz.NewJob(a.Type, a.Shape, boundOf(o), options...)
	if err == nil && o.flags&C.GOSZ_REWRITABLE != 0 {
		err = checkRewritable(job)
	}
	return job, options, err
}

func boundOf(o *C.gosz_options) codec.Bound {
	return codec.Bound{
		Mode: codec.Mode(o.mode), Value: float64(o.bound), Floor: float64(o.floor), LevelRank: int(o.level_rank),
	}
}

func optionsOf(o *C.gosz_options) ([]gosz.Option, error) {
	switch {
	case o == nil:
		return nil, errors.New("the options are NULL")
	case o.fill_count < 0 || o.fill_count > C.GOSZ_MAX_FILLS:
		return nil, fmt.Errorf("from 0 to %d fill values can be declared, not %d", C.GOSZ_MAX_FILLS, o.fill_count)
	case o.mode < 0 || o.mode > C.GOSZ_LEVELREL || o.flags&^knownFlags != 0:
		return nil, fmt.Errorf("the mode %d or the flags %d are not known", o.mode, o.flags)
	case o.flags&C.GOSZ_VALID_RANGE == 0 && (o.valid_min != 0 || o.valid_max != 0):
		return nil, errors.New("valid_min and valid_max need the flag GOSZ_VALID_RANGE")
	}
	device, err := deviceNamed(o.device)
	if err != nil {
		return nil, err
	}

	options := []gosz.Option{device, gosz.WithCodec(cmp.Or(C.GoString(o.codec), gosz.DefaultCodec))}
	for _, fill := range o.fills[:o.fill_count] {
		options = append(options, gosz.WithFill(float64(fill)))
	}
	if o.chunk_size != 0 {
		options = append(options, gosz.WithChunkSize(asInt(o.chunk_size)))
	}
	if o.flags&C.GOSZ_VALID_RANGE != 0 {
		options = append(options, gosz.WithValidRange(float64(o.valid_min), float64(o.valid_max)))
	}
	for flag, option := range switches {
		if o.flags&flag != 0 {
			options = append(options, option)
		}
	}
	return options, nil
}

func deviceNamed(name *C.char) (gosz.Option, error) {
	device, err := gosz.ParseDevice(cmp.Or(C.GoString(name), "auto"))
	return gosz.WithDevice(device), err
}

// checkRewritable returns an error if a job could pass its bound when a store encodes a chunk again.
func checkRewritable(job codec.Job) error {
	if job.Bound.Mode != codec.Absolute && job.Bound.Mode != codec.Pointwise {
		return errors.New("the bound of a chunk that can be rewritten must be absolute or point-wise")
	}
	if info := job.Codec.Info(); !info.Repeatable() && job.Bound.Value > 0 {
		return fmt.Errorf("codec %s can lose more each time that a chunk is rewritten, so a partial write could "+
			"pass the bound: take lpc, cuszp, fzgpu, cusz or cuszplus", info.Name)
	}
	return nil
}
