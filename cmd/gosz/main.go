// Command gosz compresses arrays of floating-point numbers within an error bound.
package main

import "github.com/gosz/gosz/cli"

func main() { cli.Main() }
