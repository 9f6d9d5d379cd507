package netcdf

import (
	"slices"

	"github.com/gosz/gosz/internal/files/cdm"
)

// AsNetCDF4 returns the contents of a classic file as NetCDF-4 can hold them: with legal names and fill values.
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
		v.Path, v.Attributes = members.claim(name), withLegalNames(withLegalFill(v))
		legal.Variables = append(legal.Variables, v)
	}
	return legal
}
