// Package roots gives the public CA roots for the images. They come from a pinned module,
// because a build machine's own bundle may hold private authorities.
package roots

import (
	"encoding/pem"

	"golang.org/x/crypto/x509roots/fallback/bundle"
)

// PEM returns Mozilla's roots, less those that are trusted only on conditions that a file cannot state.
func PEM() []byte {
	var all []byte
	for root := range bundle.Roots() {
		if root.Constraint == nil {
			all = append(all, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return all
}
