package jobrun

import "slices"

// runOverhead is the size of a run without its text, and entryOverhead that of a label or an image.
const runOverhead, entryOverhead = 384, 32

// Size is about how many bytes of memory the run takes.
func (r Run) Size() int {
	size := runOverhead + len(r.Name)
	for key, value := range r.Labels {
		size += entryOverhead + len(key) + len(value)
	}
	for _, text := range slices.Concat(r.Images, r.HelmEvents, r.ArgoPhases) {
		size += entryOverhead + len(text)
	}
	return size
}

// Size is about how many bytes of memory the evidence takes.
func (e Evidence) Size() int {
	size := len(e.Recorded) * runOverhead
	for _, run := range slices.Concat(e.Live, e.Seen) {
		size += run.Size()
	}
	return size
}
