package verdict

import "slices"

// ItemsIn reads the items in a gate's log or termination message.
func ItemsIn(text string) []Item { return Parse(string(Waiting) + "\n" + text).Items }

// SameRequirement allows for the way in which a log or an annotation spells a requirement.
func (item Item) SameRequirement(other Item) bool {
	written := func(i Item) string { return Item{Requirement: i.Requirement}.format(maxField) }
	return item.Requirement == other.Requirement || written(item) == written(other)
}

// WithFindings puts the gate's last word on each in-pod check into the item that stands for it. The item keeps
// ReasonInPodCheck, by which every gate knows it, so the finding's own reason goes at the end of the message.
func WithFindings(items, found []Item) []Item {
	items = slices.Clone(items)
	for i, item := range items {
		if item.Reason != ReasonInPodCheck {
			continue
		}
		for _, f := range found {
			if !item.SameRequirement(f) || f.Reason == ReasonInPodCheck {
				continue
			}
			if f.State != Ready {
				f.State, f.Message = Waiting, f.Message+" ["+f.Reason+"]"
			}
			f.Reason = ReasonInPodCheck
			items[i] = f
		}
	}
	return items
}

// Finding undoes WithFindings for one item, and reports whether it held a finding.
func (item Item) Finding() (Item, bool) {
	message, reason, found := cutReason(item.Message)
	if item.Reason != ReasonInPodCheck || !found && item.State != Ready {
		return item, false
	}
	item.Message, item.Reason = message, reason
	return item, true
}

// Findings returns what WithFindings has put into items.
func Findings(items []Item) (found []Item) {
	for _, item := range items {
		if finding, ok := item.Finding(); ok {
			found = append(found, finding)
		}
	}
	return found
}
