package chart

import (
	"image/color"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"

	"github.com/gosz/gosz/internal/base/printable"
)

// RGB returns the colour 0xRRGGBB.
func RGB(x uint32) color.Color { return color.RGBA{uint8(x >> 16), uint8(x >> 8), uint8(x), 255} }

// Colours start with those of Okabe and Ito, which readers who are colour-blind can tell apart.
var Colours = []color.Color{
	RGB(0x0072b2), RGB(0xe69f00), RGB(0x009e73), RGB(0xd55e00), RGB(0xcc79a7),
	RGB(0x56b4e9), RGB(0x332288), RGB(0x999933), RGB(0x882255), RGB(0x444444),
}

// Shorten cuts out the middle of a long name, since names tend to differ at their ends.
func Shorten(name string, most int) string {
	letters := []rune(printable.String(name))
	if len(letters) <= most {
		return string(letters)
	}
	return string(letters[:most/2-2]) + "..." + string(letters[len(letters)-most/2+1:])
}

// Typeface returns the style of all text.
func Typeface(size vg.Length) text.Style {
	sans := font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
	return text.Style{Color: color.Black, Font: sans, Handler: plot.DefaultTextHandler}
}
