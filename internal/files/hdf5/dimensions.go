package hdf5

import (
	"fmt"
	"path"

	"github.com/gosz/gosz/internal/files/cdm"
)

// nameDimensions gives each axis a dimension of the dataset's own length, whatever its scales' lengths are.
func (f *File) nameDimensions(datasets []*dataset) {
	scales := map[string]*dataset{}
	for _, d := range datasets {
		if d.isScale && len(d.shape) > 0 {
			scales[d.link] = d
		}
	}
	unnamed := unnamedDimensions{}
	secondScales := map[*dataset]cdm.Dimension{}
	for _, d := range datasets {
		for axis, length := range d.shape {
			fitting := f.fittingScales(d, axis, scales)
			var dimension cdm.Dimension
			switch {
			case len(fitting) > 0:
				dimension = cdm.Dimension{Name: path.Base(fitting[0].link), Group: path.Dir(fitting[0].link)}
			case axis < len(d.labels) && d.labels[axis] != "":
				dimension = cdm.Dimension{Name: d.labels[axis], Group: d.Group()}
			default:
				dimension = cdm.Dimension{Name: unnamed.name(d.Variable, length), Group: cdm.Root}
			}
			dimension.Len, dimension.Unlimited = length, d.most[axis] == unlimited
			d.Dimensions = append(d.Dimensions, dimension)
			for i := 1; i < len(fitting); i++ {
				secondScales[fitting[i]] = dimension
			}
		}
	}
	// An axis may have several scales. The later ones share the first's dimension, so that a region cuts them too.
	for scale, dimension := range secondScales {
		scale.Dimensions[0] = dimension
	}
}

// fittingScales notes the scales of an axis, and returns those that have one value for each of its indices.
// Others may hold the edges of its cells, or be longer because the dataset is yet to grow.
func (f *File) fittingScales(d *dataset, axis int, scales map[string]*dataset) (fitting []*dataset) {
	if d.isScale && axis == 0 {
		return []*dataset{d}
	}
	canGrow := false
	for _, link := range d.scales[axis] {
		scale, ok := scales[link]
		if !ok {
			continue
		}
		d.Scales = append(d.Scales, scale.Path)
		canGrow = canGrow || scale.most[0] == unlimited
		// A bare unlimited dimension has no length of its own.
		if scale.shape[0] == d.shape[axis] || scale.isBare && scale.most[0] == unlimited {
			fitting = append(fitting, scale)
		}
	}
	// libnetcdf takes the scales' word for a dataset's shape, and needs one on every axis if there is any.
	hasScales := false
	for _, links := range d.scales {
		hasScales = hasScales || len(links) > 0
	}
	f.beyondNetCDF = f.beyondNetCDF || hasScales && len(fitting) == 0 && !canGrow
	return fitting
}

// unnamedDimensions names the axes that have neither a scale nor a label, as libnetcdf would.
// Those of one length share a name, so that a dataset and its coordinates are cut alike.
type unnamedDimensions map[unnamedKey]string

type unnamedKey struct{ length, repeat int }

// name returns the name for the next axis of v, which no earlier axis of v has.
func (u unnamedDimensions) name(v cdm.Variable, length int) string {
	for key := (unnamedKey{length: length}); ; key.repeat++ {
		if u[key] == "" {
			u[key] = fmt.Sprint("phony_dim_", len(u))
		}
		if v.Axis(cdm.Dimension{Name: u[key], Len: length}) < 0 {
			return u[key]
		}
	}
}
