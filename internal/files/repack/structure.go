package repack

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gosz/gosz/internal/files/cf"
	"github.com/gosz/gosz/internal/files/netcdf"
	"github.com/gosz/gosz/internal/files/outline"
)

// compareStructure returns how two files differ in all but their variables' elements and storage.
//
// Two NetCDF files are compared as NetCDF's readers see them, since another program may have written the copy.
// If it is to be verbatim, only a classic file is.
func compareStructure(original, copied *File, verbatim bool) ([]outline.Difference, error) {
	a, errA := original.outline()
	b, errB := copied.outline()
	if err := readFailure(errA, errB); err != nil {
		return nil, err
	}
	isClassic := original.classic != nil || copied.classic != nil
	if !isClassic && (verbatim || !original.hdf.IsNetCDF() || !copied.hdf.IsNetCDF()) {
		return outline.Compare(a, b), nil
	}
	mayBeByXarray := b.IsByH5netcdf()
	if original.classic == nil {
		a = a.AsNetCDF()
	}
	if copied.classic == nil {
		b = b.AsNetCDF()
	}
	if mayBeByXarray {
		outline.UndoXarray(&a, &b)
	}
	return outline.Compare(a, b), nil
}

func (f *File) outline() (outline.Outline, error) {
	if f.classic != nil {
		return outline.OfClassic(netcdf.AsNetCDF4(f.classic.Contents())), nil
	}
	whole, err := f.hdf.Outline()
	if err != nil {
		err = fmt.Errorf("%s: %w", f.Name, err)
	}
	return whole, err
}

// outlinePaths returns the paths that the file's outline has for each of its variables.
func (f *File) outlinePaths() (paths [][]string) {
	if f.classic != nil {
		for _, v := range netcdf.AsNetCDF4(f.classic.Contents()).Variables {
			paths = append(paths, []string{v.Path})
		}
		return paths
	}
	for _, v := range f.variables {
		paths = append(paths, v.paths())
	}
	return paths
}

// keepsMapping reports whether both are one virtual dataset, whose sources are not all there.
func (p *pair) keepsMapping() bool { return p.a.Absent != "" && slices.Equal(p.a.Mapping, p.b.Mapping) }

// isExpected reports whether a difference must come of the loss that the copy records, or of its place.
func (p *pair) isExpected(d outline.Difference) bool {
	if d.Trait == outline.Shape {
		// An unlimited mapping is as long as the sources that happen to lie beside the file.
		return p.keepsMapping() && slices.Contains(p.a.Most, -1)
	}
	if p.Bound == nil || !cf.IsVoidedByLoss(d.Attribute) {
		return false
	}
	before, after := p.a.Variable.Attributes.Get(d.Attribute), p.b.Variable.Attributes.Get(d.Attribute)
	isRecord := d.Attribute == cf.Loss{}.Record(nil).Name
	return d.Dropped || isRecord && strings.HasPrefix(after.Text(), strings.TrimSpace(before.Text()))
}
