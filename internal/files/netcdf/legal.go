package netcdf

import (
	"slices"

	"github.com/gosz/gosz/internal/files/cdm"
)

// AsNetCDF4 returns the contents of a classic file as NetCDF-4 can hold them: with legal names, and with fill
// values of their variables' types. It leaves one that [SetAsideFill] would name as it is.
func AsNetCDF4(classic cdm.Contents) cdm.Contents {
	root := cdm.Group{Path: cdm.Root, Attributes: withLegalNames(classic.Groups[0].Attributes)}
	legal := cdm.Contents{Groups: []cdm.Group{root}}
	dimensions, members, renamed := scope{}, scope{}, map[string]string{}
	for _, d := range classic.Dimensions {
		renamed[d.Name] = dimensions.claim(d.Name)
		d.Name = renamed[d.Name]
		legal.Dimensions = append(legal.Dimensions, d)
	}
	for _, v := range classic.Variables {
		v.Dimensions = slices.Clone(v.Dimensions)
		name := v.Path
		for axis, d := range v.Dimensions {
			if v.Dimensions[axis].Name = renamed[d.Name]; d.Name == v.Path {
				name = renamed[d.Name]
			}
		}
		if SetAsideFill(v) == nil {
			v.Attributes = withLegalFill(v)
		}
		v.Path, v.Attributes = members.claim(name), withLegalNames(v.Attributes)
		legal.Variables = append(legal.Variables, v)
	}
	return legal
}

// SetAsideFill returns the renaming that gives a variable of [CreateEmpty] its _FillValue back, or nil if it has kept
// it. libnetcdf reads one that the variable's type cannot hold, but does not write it. Some programs round it and mask
// by it.
func SetAsideFill(v cdm.Variable) map[string]string {
	if fill := v.Attributes.Get("_FillValue"); fill.Type == cdm.Other || fill.Cast(v.Type).Len() == 1 {
		return nil
	}
	return map[string]string{"_FillValue_": "_FillValue"}
}
