package main

import (
	"testing"

	"github.com/gosz/gosz/internal/dev/exampletest"
)

func TestReachesTheReport(t *testing.T) { exampletest.ReachesTheReport(t, "planar+ans") }
