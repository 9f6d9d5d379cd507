package codec

import (
	"errors"
	"slices"
	"strings"

	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/folding"
	"github.com/gosz/gosz/internal/frame/transpose"
)

// FoldOption is for a codec that predicts along the fastest so many axes of what it is given. The option names the
// axes that it should have there. The array is then folded before the codec sees it, and unfolded after decoding.
func FoldOption(axes int) Option {
	return Option{
		Name: "fold", Type: Axes, Default: Auto, Frozen: folding.Letters[:axes], Tuned: true,
		Help: "the axes to predict along, from x for the fastest through y, z, t and u; auto picks them from a sample",
	}
}

func (o Option) canonicalAxes(text string) (string, error) {
	letters := []byte(strings.ReplaceAll(Key(text), ",", ""))
	if string(letters) == Auto {
		return Auto, nil
	}
	set := folding.Parse(string(letters))
	if len(letters) == 0 || len(set.String()) != len(letters) || len(letters) > len(o.Frozen) {
		return "", errors.New("use auto, or some of the letters x, y, z, t and u, and no more than in " + o.Frozen)
	}
	return set.String(), nil
}

// folded returns the job with the shape that its codec sees.
func (j Job) folded(info Info) Job {
	at := slices.IndexFunc(info.Options, func(o Option) bool { return o.Type == Axes })
	if at < 0 || j.Shape.Len() == 0 {
		return j
	}
	if o := info.Options[at]; j.Options[o.Name] != Auto && j.Options[o.Name] != o.Frozen {
		view := folding.Parse(j.Options[o.Name]).View(j.Shape)
		j.unfolded, j.Shape, j.moved = j.Shape, view.Shape, view.Moved
	}
	return j
}

// matrix describes the transposition that a folded job needs, if any.
func (j Job) matrix() (m transpose.Matrix, isNeeded bool) {
	if j.moved <= 1 {
		return m, false
	}
	return transpose.Matrix{Rows: j.Shape.Len() / j.moved, Columns: j.moved, ElementSize: j.Type.Size()}, true
}

// fold returns an array as a folded job's codec sees it, and the function to call once that is no longer needed.
func (j Job) fold(src Array) (_ Array, release func()) {
	m, isNeeded := j.matrix()
	if !isNeeded {
		return Array{src.Type, j.Shape, src.Data}, func() {}
	}
	moved := newInner(j)
	m.Apply(moved.Data, src.Data)
	return moved, func() { innerArrays.Put(moved.Data) }
}

// decodeFolded has a folded job's codec fill dst.
func (j Job) decodeFolded(dst Array, payload []byte, p Params) error {
	m, isNeeded := j.matrix()
	if !isNeeded {
		return j.Codec.Decode(Array{dst.Type, j.Shape, dst.Data}, payload, p)
	}
	moved := newInner(j)
	defer innerArrays.Put(moved.Data)
	if err := j.Codec.Decode(moved, payload, p); err != nil {
		return err
	}
	m.Transposed().Apply(dst.Data, moved.Data)
	return nil
}

// unfoldTrace puts a folded job's trace into the order of the array.
func (j Job) unfoldTrace(t Trace) Trace {
	m, isNeeded := j.matrix()
	if !isNeeded {
		return t
	}
	m.ElementSize = 4
	for _, list := range [][]int32{t.Codes, t.Residuals} {
		if own := ArrayOf(list, nil).Data; len(own) > 0 {
			m.Transposed().Apply(own, slices.Clone(own))
		}
	}
	for i, index := range t.Exceptions {
		t.Exceptions[i] = index%m.Rows*m.Columns + index/m.Rows
	}
	slices.Sort(t.Exceptions)
	return t
}

// transposedKernels give the codec's kernels a copy of the array in which the fastest axes have become the slowest.
type transposedKernels struct {
	Kernels
	device *gpu.Device
	kernel transpose.Kernel
	matrix transpose.Matrix
	copy   gpu.Buffer
}

// transposing returns the kernels for a folded job. On error it closes the given ones.
func (j Job) transposing(inner Kernels, device *gpu.Device) (_ Kernels, err error) {
	m, isNeeded := j.matrix()
	if !isNeeded {
		return inner, nil
	}
	k := transposedKernels{Kernels: inner, device: device, matrix: m}
	if k.kernel, err = transpose.OnDevice(device, m.ElementSize); err == nil {
		k.copy, err = device.Alloc(m.Size())
	}
	if err != nil {
		return nil, errors.Join(err, inner.Close())
	}
	return k, nil
}

func (k transposedKernels) Encode(dst gpu.Buffer, src, result gpu.Ptr, s gpu.Stream) error {
	if err := k.kernel.Apply(k.matrix, k.copy.Ptr, src, s); err != nil {
		return err
	}
	return k.Kernels.Encode(dst, k.copy.Ptr, result, s)
}

func (k transposedKernels) Decode(dst gpu.Ptr, src gpu.Buffer, result gpu.Ptr, s gpu.Stream) error {
	if err := k.Kernels.Decode(k.copy.Ptr, src, result, s); err != nil {
		return err
	}
	return k.kernel.Apply(k.matrix.Transposed(), dst, k.copy.Ptr, s)
}

func (k transposedKernels) Workspace() int { return k.Kernels.Workspace() + k.copy.Size }

func (k transposedKernels) Close() error {
	return errors.Join(k.Kernels.Close(), k.device.Free(k.copy))
}
