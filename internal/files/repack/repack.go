package repack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/files/cf"
	"github.com/gosz/gosz/internal/files/hdf5"
	"github.com/gosz/gosz/internal/files/netcdf"
)

// A Destination is a new, empty file.
type Destination interface {
	io.WriterAt
	io.Seeker
	Truncate(size int64) error

	// OpenByName lets a library open the file for itself.
	OpenByName(open func(name string) error) error
}

// A Summary says what a copy holds.
type Summary struct {
	Variables []Outcome
	AsItIs    bool     // whether the file would have grown, and was copied byte for byte
	Notes     []string // on what the user may not expect
}

// A repacking is the work on one file.
type repacking struct {
	Options
	ctx  context.Context
	copy *hdf5.Copy

	format      hdf5.Format
	isPlainHDF5 bool

	done, total int // bytes that are read, once for each pass
}

// start plans the work on a file. It can be called once.
func (f *File) start(ctx context.Context, o Options) (*repacking, error) {
	if err := f.plan(ctx, o); err != nil {
		return nil, err
	}
	r := &repacking{Options: o, ctx: ctx}
	if f.classic != nil {
		if err := f.makeTwin(); err != nil {
			return nil, err
		}
	}
	r.format, r.isPlainHDF5 = f.formatFor(o), f.classic == nil && !f.hdf.IsNetCDF()
	return r, nil
}

// Repack writes a copy of the file. It can be called once.
func (f *File) Repack(ctx context.Context, to Destination, o Options) (Summary, error) {
	r, err := f.start(ctx, o)
	if err != nil {
		return Summary{}, err
	}
	var summary Summary
	write := func() (size int, err error) {
		summary, size, err = r.write(f, to)
		return size, err
	}
	if o.Bound.IsBudget() {
		err = r.fit(f, write)
	} else {
		_, err = write()
	}
	if err != nil {
		return Summary{}, err
	}
	summary.Notes = append(summary.Notes, f.notesOnSources()...)
	return summary, nil
}

// write replaces what the destination holds with a copy at the variables' bounds, and returns its size.
func (r *repacking) write(f *File, to Destination) (Summary, int, error) {
	variables := map[*hdf5.Dataset]*variable{}
	r.done, r.total = 0, 0
	for _, v := range f.variables {
		variables[v.Dataset] = v
		r.total += v.passes() * v.rawSize()
	}
	err := to.OpenByName(func(name string) (err error) {
		r.copy, err = f.hdf.NewCopy(name, r.format)
		return err
	})
	if err != nil {
		return Summary{}, 0, err
	}
	err = r.copy.Write(r.ctx, func(d *hdf5.Dataset) (hdf5.Edit, error) { return r.add(variables[d]) })
	if err := cmp.Or(err, r.copy.Close()); err != nil {
		return Summary{}, 0, err
	}
	size, err := to.Seek(0, io.SeekEnd)
	if err != nil {
		return Summary{}, 0, err
	}
	if int(size) <= f.Size || !f.servesAsItIs(r.Options) {
		return Summary{Variables: f.outcomes()}, int(size), f.copyStart(to, r.copy.UserBlock)
	}
	for _, v := range f.variables {
		v.loss = nil
	}
	summary := Summary{Variables: f.outcomes(), AsItIs: true}
	summary.Notes = []string{fmt.Sprintf("%s is copied as it is, since it would grow to %d bytes", f.Name, size)}
	if err := to.Truncate(0); err != nil {
		return Summary{}, 0, err
	}
	return summary, f.Size, f.copyStart(to, f.Size)
}

// servesAsItIs reports whether the file already has all that is asked of its copy, other than to be smaller.
func (f *File) servesAsItIs(o Options) bool {
	return !slices.ContainsFunc(f.variables, func(v *variable) bool {
		takesOthersElements := f.classic == nil && v.Absent == "" && v.IsInOtherFiles()
		return takesOthersElements || o.Chunks.askedOf(v) != nil || o.Portable && !v.isPortable()
	})
}

// notesOnSources tells of the other files that the copy cannot do without.
func (f *File) notesOnSources() (notes []string) {
	virtual := slices.DeleteFunc(slices.Clone(f.variables), func(v *variable) bool { return v.Absent == "" })
	if len(virtual) > 0 {
		notes = append(notes, fmt.Sprintf("%d dataset(s) of %s stay virtual, so the copy needs their sources: "+
			"%s maps %s, which cannot be opened", len(virtual), f.Name, virtual[0].Variable.Path, virtual[0].Absent))
	}
	if linked := f.hdf.LinkedFiles(); len(linked) > 0 {
		notes = append(notes, fmt.Sprintf("%d link(s) of %s lead to other files, such as %s, "+
			"which the copy needs too", len(linked), f.Name, linked[0]))
	}
	return notes
}

// passes returns how often the variable has yet to be read.
func (v *variable) passes() int {
	if v.bound == (codec.Bound{}) || v.found != nil {
		return 1
	}
	return 2
}

// formatFor returns the format of the copy. It is newer than the file's own only where readers will need the plug-in.
func (f *File) formatFor(o Options) hdf5.Format {
	switch {
	case o.Portable:
		return min(f.hdf.Format(), hdf5.Format18)
	case slices.ContainsFunc(f.variables, func(v *variable) bool { return v.bound != codec.Bound{} }):
		return hdf5.Format110
	}
	return f.hdf.Format()
}

// copyStart copies the file's first bytes: the block that a program such as MATLAB puts before the HDF5 data, or all.
func (f *File) copyStart(to io.WriterAt, size int) error {
	file, err := os.Open(f.Name)
	if err != nil {
		return err
	}
	_, err = io.CopyN(io.NewOffsetWriter(to, 0), file, int64(size))
	return errors.Join(err, file.Close())
}

func (r *repacking) advance(bytes int) {
	r.done = min(r.done+bytes, r.total)
	if r.Progress != nil && r.total > 0 {
		r.Progress(r.done, r.total)
	}
}

// add stores a variable, and returns how its attributes must change.
func (r *repacking) add(v *variable) (hdf5.Edit, error) {
	end := r.done + v.passes()*v.rawSize()
	loss, err := r.store(v)
	if err := cmp.Or(err, v.release(), context.Cause(r.ctx)); err != nil {
		return hdf5.Edit{}, err
	}
	r.advance(end - r.done)
	var edit hdf5.Edit
	if v.loss = loss; loss != nil {
		edit = hdf5.Edit{Drop: cf.IsVoidedByLoss, Add: loss.Record(v.Variable.Attributes)}
	}
	if v.classic != nil {
		edit.Rename = netcdf.SetAsideFill(v.Variable)
	}
	return edit, nil
}
