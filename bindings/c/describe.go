package main

// #include "private.h"
import "C"

import (
	"encoding/json"
	"math"
	"unsafe"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/internal/files/arrayio"
)

//export goszDescribe
func goszDescribe(
	m *C.messages, text **C.char, file *C.gosz_file, data unsafe.Pointer, size C.size_t, parts C.int,
) C.int {
	return guard(m, func() (err error) {
		var f *gosz.File
		if file != nil {
			f, err = archiveIn(file)
		} else {
			f, err = archiveAt(data, size)
		}
		if err != nil {
			return err
		}
		info := gosz.Info{Header: f.Header}
		if parts&C.kDescribeChunks != 0 {
			options, done := callOptions(m)
			defer done()
			if info, err = f.With(options...).Inspect(); err != nil {
				return err
			}
		}
		fields := fieldsOf(info)
		if parts&C.kDescribeVariables != 0 && info.Metadata[arrayio.DescriptionKey] != "" {
			if fields["contents"], err = arrayio.Describe(info); err != nil {
				return err
			}
		}
		encoded, err := json.Marshal(fields)
		if err == nil {
			*text = C.CString(string(encoded))
		}
		return err
	})
}

func fieldsOf(info gosz.Info) map[string]any {
	metadata := map[string]string{}
	for key, text := range info.Metadata {
		if key != arrayio.DescriptionKey {
			metadata[key] = text
		}
	}
	fields := map[string]any{
		"chunk_shape": info.Split.Region(info.Shape, 0).Shape(),
		"mode":        int(info.Bound.Mode),
		"bound":       info.Bound.Value,
		"floor":       info.Bound.Floor,
		"level_rank":  len(info.Bound.Level(info.Shape)),
		"exact_zeros": info.ExactZeros,
		"fills":       info.Fills,
		"codecs":      info.Codecs,
		"size":        info.Size,
		"array_size":  info.ArraySize(),
		"metadata":    metadata,
	}
	if !info.Bound.Varies() {
		fields["abs_bound"] = finite(info.AbsBound)
	}
	if info.Min <= info.Max {
		fields["min"], fields["max"] = finite(info.Min), finite(info.Max)
	}
	if info.Valid != nil {
		fields["valid_range"] = []any{finite(info.Valid.Min), finite(info.Valid.Max)}
	}
	return fields
}

// finite returns nil for an infinity, which JSON lacks.
func finite(x float64) any {
	if math.IsInf(x, 0) {
		return nil
	}
	return x
}
