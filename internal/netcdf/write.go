package netcdf

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"strings"
)

// A Writer takes the elements of one variable of a new file, in C order and in whole elements.
type Writer struct {
	file     File
	variable Variable
	index    int
}

// Create writes a NetCDF-4 file that has a variable, others beside it in its group, and global attributes.
// Each of the others must have all its elements.
func Create(name string, v Variable, beside []Variable, attributes Attributes) (*Writer, error) {
	name, err := filepath.Abs(name)
	if err != nil {
		return nil, err
	}
	var s session
	w := new(Writer)
	if s.call("nc_create", name, createNetCDF4, to(&w.file.id)); s.err != nil {
		return nil, s.err
	}
	group := w.file.id
	s.call("nc_set_fill", group, noFill, to(new(int32)))
	s.putAttributes(group, global, attributes)
	for part := range strings.SplitSeq(path.Dir(v.Path), "/") {
		if part != "." {
			s.call("nc_def_grp", group, part, to(&group))
		}
	}
	dimensions := map[Dimension]int32{}
	define := func(v Variable) Variable {
		var ids []int32
		for _, d := range v.Dimensions {
			id, ok := dimensions[d]
			if !ok {
				s.call("nc_def_dim", group, d.Name, d.Len, to(&id))
			}
			ids, dimensions[d] = append(ids, id), id
		}
		v.group = group
		s.call("nc_def_var", group, path.Base(v.Path), int32(v.Type), len(ids), first(ids), to(&v.id))
		s.putAttributes(group, v.id, v.Attributes)
		return v
	}
	w.variable = define(v)
	for _, other := range beside {
		if other = define(other); other.Len() > 0 {
			s.put(other.Value, "nc_put_var", group, other.id)
		}
	}
	if s.err != nil {
		_ = w.Close() // The first failure says more.
		return nil, s.err
	}
	return w, nil
}

func (s *session) putAttributes(group, id int32, list Attributes) {
	for _, a := range list {
		if a.Type.Size() == 0 {
			s.fail(fmt.Errorf("attribute %q has an unknown type", a.Name))
		}
		s.put(a.Value, "nc_put_att", group, id, a.Name, int32(a.Type), a.Len())
	}
}

func (w *Writer) Write(data []byte) (int, error) {
	n := len(data) / w.variable.Type.Size()
	if n*w.variable.Type.Size() != len(data) || w.index+n > w.variable.Shape().Len() {
		return 0, errors.New("the data is not whole elements of the variable")
	}
	if err := w.variable.move("nc_put_vara", data, w.index); err != nil {
		return 0, err
	}
	w.index += n
	return len(data), nil
}

// Close finishes the file.
func (w *Writer) Close() error { return w.file.Close() }
