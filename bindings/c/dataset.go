package main

// #include "private.h"
import "C"

import (
	"encoding/json"
	"fmt"
	"slices"
	"unsafe"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/files/bounds"
	"github.com/gosz/gosz/internal/files/cdm"
	"github.com/gosz/gosz/internal/files/cf"
)

// answer runs a call that takes and gives JSON.
func answer[Question any](m *C.messages, out **C.char, in *C.char, call func(Question) (any, error)) C.int {
	return guard(m, func() error {
		var question Question
		if err := json.Unmarshal([]byte(C.GoString(in)), &question); err != nil {
			return err
		}
		result, err := call(question)
		if err != nil {
			return err
		}
		text, err := json.Marshal(result)
		if err == nil {
			*out = C.CString(string(text))
		}
		return err
	})
}

// A dataset describes its variables as their source stored them, so decoded integers are still integers.
type dataset struct {
	cdm.Contents
	Selectors  []cf.Selector
	Candidates []struct {
		Variable int  // its index
		Decoded  bool // whether its values in memory are unpacked already
	}
}

//export goszChoose
func goszChoose(m *C.messages, out **C.char, in *C.char, read C.gosz_value_reader) C.int {
	return answer(m, out, in, func(d dataset) (any, error) {
		rule, choices, unused := cf.NewRule(d.Contents), []cf.Choice{}, append([]cf.Selector{}, d.Selectors...)
		absent := slices.DeleteFunc(slices.Clone(unused), func(s cf.Selector) bool {
			return slices.ContainsFunc(d.Variables, func(v cdm.Variable) bool { return s.Covers([]string{v.Path}) })
		})
		for i, c := range d.Candidates {
			v := d.Variables[c.Variable]
			packing := cf.NewPacking(v)
			choice, err := rule.Choose(cf.Candidate{Variable: v, Read: func(box codec.Region) ([]float64, error) {
				values := make([]float64, box.Shape().Len())
				var ends []C.int64_t
				for _, r := range box {
					ends = append(ends, C.int64_t(r.Start), C.int64_t(r.End))
				}
				if C.read_values(read, (*C.double)(&values[0]), C.size_t(i), &ends[0]) != 0 {
					return nil, fmt.Errorf("variable %s cannot be read", v.Path)
				}
				if !c.Decoded {
					packing.ToValues(values)
				}
				return values, nil
			}}, d.Selectors)
			if err != nil {
				return nil, err
			}
			choices = append(choices, choice)
			unused = slices.DeleteFunc(unused, func(s cf.Selector) bool { return s.Covers([]string{v.Path}) })
		}
		levelAxes := make([]int, len(d.Variables))
		for i, v := range d.Variables {
			levelAxes[i] = rule.LevelAxis(v)
		}
		return map[string]any{"choices": choices, "unused": unused, "absent": absent, "level_axes": levelAxes}, nil
	})
}

//export goszBounds
func goszBounds(m *C.messages, out **C.char, in *C.char) C.int {
	return answer(m, out, in, func(path []byte) (any, error) { return bounds.Read(string(path)) })
}

type maskQuestion struct {
	Variable cdm.Variable
	Fills    []float64
}

//export goszMask
func goszMask(m *C.messages, out **C.char, in *C.char) C.int {
	return answer(m, out, in, func(q maskQuestion) (any, error) {
		v := q.Variable
		fills, valid := cf.KeepAsStored(v)
		if v.Type.IsFloat() {
			// The codecs keep the default of floats untold, and a store has little room for fill values.
			byDefault := v.Type.DefaultFill().Numbers()[0]
			fills = slices.DeleteFunc(fills, func(fill float64) bool { return fill == byDefault })
		}
		result := map[string]any{
			"fills":           slices.Concat(fills, cf.HeldBy(v.Type, q.Fills)),
			"unpacked_limits": cf.NewPacking(v).ValidAttributes(),
		}
		if valid != nil {
			result["valid_range"] = []any{finite(valid.Min), finite(valid.Max)}
		}
		return result, nil
	})
}

//export goszLoss
func goszLoss(m *C.messages, out **C.char, in *C.char, o *C.gosz_options, digests unsafe.Pointer, n C.size_t) C.int {
	return answer(m, out, in, func(v cdm.Variable) (any, error) {
		job, found, err := analyseDigests(o, digests, n)
		if err != nil {
			return nil, err
		}
		loss, stored, spared := cf.Resolve(v, job.Bound, found)
		zero, hasBothSigns := cf.PackedZero(v, found)
		if job.KeepSigns && hasBothSigns && spared == "" {
			spared = cf.ZeroHidesSigns
		}
		loss.Codecs = []string{job.Codec.Info().Name}
		voided, added := []string{}, cdm.Attributes{}
		if !job.Codec.Info().Lossless {
			for _, a := range v.Attributes {
				if cf.IsVoidedByLoss(a.Name) {
					voided = append(voided, a.Name)
				}
			}
			added = append(added, loss.Record(v.Attributes))
		}
		return map[string]any{
			"spared": spared, "bound": loss.Bound.Value, "stored_bound": stored.Value, "voided": voided, "added": added,
			"zero": zero, "has_both_signs": hasBothSigns,
		}, nil
	})
}
