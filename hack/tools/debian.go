package tools

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// debianPrograms are those that conda-forge lacks, from Debian 12. Debian withdraws a
// build when it publishes a fix, so a pin names the upstream series, not the build.
var debianPrograms = map[string]pin{
	"pgbouncer":  {"pgbouncer", "1.18", "usr/sbin/pgbouncer", unpackFromDebian},
	"pgpool":     {"pgpool2", "4.3", "usr/sbin/pgpool", unpackFromDebian},
	"mariadbd":   {"mariadb-server-core", "1:10.11", "usr/sbin/mariadbd", unpackFromDebian},
	"mariadb":    {"mariadb-client-core", "1:10.11", "usr/bin/mariadb", unpackFromDebian},
	"galera":     {"galera-4", "26.4", "usr/lib/galera/libgalera_smm.so", unpackFromDebian},
	"nutcracker": {"nutcracker", "0.5", "usr/sbin/nutcracker", unpackFromDebian},
}

// unpackFromDebian unpacks a package, with the libraries that this machine lacks. It installs
// nothing and runs no script of a package, so it needs no root and cannot start a service.
func unpackFromDebian(p pin, prefix string, lock *os.File) error {
	lists, archives := filepath.Join(filepath.Dir(prefix), "apt-lists"), filepath.Join(prefix, "archives")
	for _, dir := range []string{lists, archives} {
		if err := os.MkdirAll(filepath.Join(dir, "partial"), 0o755); err != nil {
			return err
		}
	}
	private := []string{"-o", "Dir::State::Lists=" + lists, "-o", "Dir::Cache=" + archives, "-o", "Dir::Cache::Archives=" + archives, "-o", "Debug::NoLocking=true"}
	download := []string{"install", "--download-only", "--reinstall", "--allow-downgrades", "--yes", "--no-install-recommends", p.pkg + "=" + p.version + ".*"}
	for _, args := range [][]string{{"update"}, download} {
		if err := runLocked(lock, "apt-get", slices.Concat(private, args)...); err != nil {
			return fmt.Errorf("this needs the package sources of Debian 12: %w", err)
		}
	}
	files, err := filepath.Glob(filepath.Join(archives, "*.deb"))
	if err != nil {
		return err
	}
	for _, file := range files {
		if err := runLocked(lock, "dpkg-deb", "--extract", file, prefix); err != nil {
			return err
		}
	}
	return os.RemoveAll(archives)
}

// LibraryPath returns the LD_LIBRARY_PATH for a program that Path has returned. It is empty for one from conda-forge.
func LibraryPath(program string) string {
	usr := filepath.Dir(filepath.Dir(program))
	if filepath.Base(usr) != "usr" {
		return ""
	}
	byProcessor, _ := filepath.Glob(filepath.Join(usr, "lib", "*-linux-gnu")) // the pattern is valid
	return strings.Join(append(byProcessor, filepath.Join(usr, "lib")), ":")
}
