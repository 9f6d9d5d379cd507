// Package repack copies a whole NetCDF or HDF5 file with its variables compressed, and compares such a copy with its
// original.
//
// The copy is made at the level of HDF5, where every type, link and attribute has a form. A classic NetCDF file first
// gets an empty NetCDF-4 twin from libnetcdf, which is then copied with the original's elements.
package repack

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/files/cdm"
	"github.com/gosz/gosz/internal/files/cf"
	"github.com/gosz/gosz/internal/files/hdf5"
	"github.com/gosz/gosz/internal/files/netcdf"
	"github.com/gosz/gosz/internal/store/analysis"
)

// ErrOtherFormat means that a file is neither NetCDF nor HDF5.
var ErrOtherFormat = errors.New("is not a NetCDF or HDF5 file")

// A File is a NetCDF or HDF5 file that is open for reading.
type File struct {
	Name      string
	Size      int
	variables []*variable
	rule      *cf.Rule

	classic cdm.File   // nil unless it has one of NetCDF's classic formats
	hdf     *hdf5.File // the file itself, or a classic one's twin once that is made
}

// A variable is a dataset, or a classic file's variable that is described as one.
type variable struct {
	*hdf5.Dataset
	classic cdm.File

	isGrid, mayPlace    bool // as [cf.Rule] says
	levelAxis, timeAxis int  // −1 for none

	found      *analysis.Report  // once it is surveyed
	levels     []analysis.Report // likewise, under a bound by level
	lossyChunk codec.Shape       // once it is chosen

	packedZeros zeroCount   // once it is surveyed, if it has an offset
	bound       codec.Bound // that the plan gives it; zero for none
	spared      cf.Reason   // why it stays exact, where that is known
	loss        *cf.Loss    // once it is stored
}

// Identify returns nil if a path leads to a regular file that begins as NetCDF or HDF5 does.
func Identify(name string) error {
	_, _, err := identify(name)
	return err
}

func identify(name string) (isClassic bool, size int, err error) {
	info, err := os.Stat(name)
	if err != nil {
		return false, 0, err
	}
	if !info.Mode().IsRegular() {
		return false, 0, fmt.Errorf("%s %w: it is not a regular file", name, ErrOtherFormat)
	}
	file, err := os.Open(name)
	if err != nil {
		return false, 0, err
	}
	defer func() { _ = file.Close() }() // It was only read.
	start, err := io.ReadAll(io.LimitReader(file, 4))
	if isClassic = cdm.IsClassic(start); err == nil && !isClassic && !cdm.IsHDF5(file) {
		err = fmt.Errorf("%s %w", name, ErrOtherFormat)
	}
	return isClassic, int(info.Size()), err
}

// Open lists a file's variables.
func Open(name string) (*File, error) {
	isClassic, size, err := identify(name)
	if err != nil {
		return nil, err
	}
	f := &File{Name: name, Size: size}
	open := f.openHDF5
	if isClassic {
		open = f.openClassic
	}
	contents, err := open()
	if err != nil {
		_ = f.Close() // The first failure says more.
		return nil, fmt.Errorf("%s cannot be opened: %w", name, err)
	}
	f.rule = cf.NewRule(contents)
	hasScales := slices.ContainsFunc(contents.Variables, func(v cdm.Variable) bool { return len(v.Scales) > 0 })
	f.rule.OnlySelected = !isClassic && !f.hdf.IsNetCDF() && !hasScales
	for _, v := range f.variables {
		v.isGrid, v.mayPlace = f.rule.IsGrid(v.paths()), f.rule.MayPlace(v.Variable, v.paths())
		v.levelAxis, v.timeAxis = f.rule.LevelAxis(v.Variable), f.rule.TimeAxis(v.Variable)
	}
	return f, nil
}

func (f *File) openHDF5() (_ cdm.Contents, err error) {
	if f.hdf, err = hdf5.Open(f.Name, ""); err != nil {
		return cdm.Contents{}, err
	}
	datasets, err := f.hdf.Datasets()
	for _, d := range datasets {
		v := &variable{Dataset: d}
		if v.Own.IsComplex() {
			v.describeAsParts()
		}
		f.variables = append(f.variables, v)
	}
	return f.hdf.Contents(), err
}

func (f *File) openClassic() (_ cdm.Contents, err error) {
	if f.classic, err = netcdf.Open(f.Name, nil); err != nil {
		return cdm.Contents{}, err
	}
	for _, v := range f.classic.Contents().Variables {
		stored := hdf5.Storage{Shape: v.Shape(), ElementSize: v.Type.Size(), Number: v.Type.IsNumber()}
		stored.Size = stored.Len() * stored.ElementSize
		dataset := &hdf5.Dataset{Variable: v, Storage: stored}
		f.variables = append(f.variables, &variable{Dataset: dataset, classic: f.classic})
	}
	return f.classic.Contents(), nil
}

// makeTwin turns each variable of a classic file into a dataset of an empty NetCDF-4 file.
func (f *File) makeTwin() error {
	folder, err := os.MkdirTemp("", "gosz-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(folder) }() // The twin lasts while it is open.
	name := filepath.Join(folder, "twin.nc")
	paths, err := netcdf.CreateEmpty(name, f.classic.Contents())
	if err != nil {
		return err
	}
	if f.hdf, err = hdf5.Open(name, ""); err != nil {
		return err
	}
	datasets, err := f.hdf.Datasets()
	if err != nil {
		return err
	}
	twins := map[string]*hdf5.Dataset{}
	for _, d := range datasets {
		twins[d.Variable.Path] = d
	}
	for i, v := range f.variables {
		twin := twins[paths[i]]
		if twin == nil {
			return fmt.Errorf("NetCDF-4 cannot hold a variable named %s", v.Variable.Path)
		}
		v.Variable.Fill = twin.Variable.Fill
		twin.Variable, twin.Shape, twin.Size, twin.Chunk, twin.Elsewhere = v.Variable, v.Shape, v.Size, nil, true
		v.Dataset = twin
	}
	return nil
}

// Close releases the file.
func (f *File) Close() (err error) {
	if f.hdf != nil {
		err = f.hdf.Close()
	}
	if f.classic != nil {
		err = cmp.Or(err, f.classic.Close())
	}
	return err
}

// HoldsAllElements reports whether no variable takes its elements from other files.
func (f *File) HoldsAllElements() bool {
	return f.classic != nil || !slices.ContainsFunc(f.variables, (*variable).IsInOtherFiles)
}

func (v *variable) paths() []string { return append([]string{v.Variable.Path}, v.Aliases...) }

func (v *variable) rawSize() int { return v.Len() * v.ElementSize }

// isSparse reports whether most of a dataset was never written, so that it may be far too large to read.
func (v *variable) isSparse() bool {
	const ratio = 1 << 12 // well past the most that deflate reaches
	return !v.Elsewhere && v.Size < v.rawSize()/ratio
}

// read returns the elements of a box as they are stored, in the memory of buffer if they fit.
func (v *variable) read(buffer []byte, box codec.Region) ([]byte, error) {
	size := box.Shape().Len() * v.ElementSize
	buffer = slices.Grow(buffer[:0], size)[:size]
	if v.classic != nil {
		return buffer, v.classic.Read(v.Variable, box, buffer)
	}
	return buffer, v.Read(box, buffer)
}

func (v *variable) release() error {
	if v.classic != nil {
		return nil
	}
	return v.Release()
}

// pieceSize is the bytes to read at a time, where a pass may go in any order.
const pieceSize = 4 << 20

// piece returns the shape to read at a time in such a pass, so that no chunk is decompressed twice.
func (v *variable) piece() codec.Shape { return cdm.Grow(v.Shape, v.Chunk, pieceSize/v.ElementSize) }
