package hdf5

import (
	"path"
	"slices"

	"github.com/gosz/gosz/internal/base/dynlib"
	"github.com/gosz/gosz/internal/files/cdm"
)

// translate makes the references in elements lead to the copy's objects.
func (c *Copy) translate(s *session, p *parts, data []byte) {
	if !p.has(objectPart, regionPart) {
		return
	}
	types := map[partKind]int{objectPart: objectRef, regionPart: regionRef}
	for element := range slices.Chunk(data, p.size) {
		p.walk(element, func(kind partKind, reference []byte) {
			referenceType, isReference := types[kind]
			if !isReference {
				return
			}
			s.fail(s.try(func(s *session) {
				link, selection := c.source.referent(s, kind, reference)
				clear(reference)
				if link != "" {
					s.call("H5Rcreate", dynlib.First(reference), c.id, link, referenceType, selection)
				}
			}))
		})
	}
}

// translateFill does so for the fill value of a new dataset. MATLAB's cell arrays have a reference there.
func (c *Copy) translateFill(s *session, properties, t id) {
	if p, fill := s.partsOf(t), s.fillValue(properties, t); s.err == nil {
		c.translate(s, p, fill)
		s.call("H5Pset_fill_value", properties, t, dynlib.First(fill))
	}
}

// inOrderOfMaking sets apart the links to datasets whose fill value has a reference. A fill value cannot be changed
// later, so those must be made once the other objects exist.
func (f *File) inOrderOfMaking() (first, last []node) {
	waits := map[string]bool{}
	for _, n := range f.nodes {
		if n.dataset != nil && n.dataset.fillRefers || waits[n.sameAs] {
			waits[n.link], last = true, append(last, n)
		} else {
			first = append(first, n)
		}
	}
	return first, last
}

// restoreOrder puts links that were made late in their old places, in the groups that track the order of creation.
// A link that is moved counts as the newest, so each of such a group's is moved away and back in its turn.
func (c *Copy) restoreOrder(s *session, late []node) {
	groupOf := func(link string) string {
		group, _ := path.Split(link)
		return group
	}
	isTracked := map[string]bool{}
	for _, n := range late {
		s.fail(s.try(func(s *session) {
			group := s.open("H5Gopen2", c.id, "/"+groupOf(n.link), defaults)
			properties := s.open("H5Gget_create_plist", group)
			isTracked[groupOf(n.link)] = s.order("H5Pget_link_creation_order", properties) == byCreation
		}))
	}
	for _, n := range c.source.nodes {
		if n.link == cdm.Root || !isTracked[groupOf(n.link)] {
			continue
		}
		s.fail(s.try(func(s *session) {
			aside, properties := n.link+"\x01", c.linkProperties(s, n.link)
			s.call("H5Lmove", c.id, n.link, c.id, aside, properties, defaults)
			s.call("H5Lmove", c.id, aside, c.id, n.link, properties, defaults)
		}))
	}
}
