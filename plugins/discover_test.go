package plugins_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/plugins"
)

// emptyHome hides the user's own plugins, and returns the config folder for new ones.
func emptyHome(t *testing.T) string {
	for _, variable := range []string{"HOME", "XDG_CONFIG_HOME", "AppData"} {
		t.Setenv(variable, t.TempDir())
	}
	t.Setenv("HMMRUN_PLUGIN_PATH", "")
	return filepath.Join(must(os.UserConfigDir()), "hmmrun", "plugins")
}

func TestSearchOrder(t *testing.T) {
	config := emptyHome(t)
	ok(t, os.MkdirAll(filepath.Dir(config), 0o700))
	ok(t, os.Rename(install(t, "a", "b", "c"), config))
	flag, variable := install(t, "a", "gaussian"), install(t, "a", "b", "dies_early")
	t.Setenv("HMMRUN_PLUGIN_PATH", variable)
	usable, unusable := map[string]string{}, 0
	for _, entry := range open(t, plugins.Options{Dirs: []string{flag}}).List()[len(emissions.Builtin()):] {
		if entry.Problem != "" {
			unusable++
		} else if usable[entry.Name] = filepath.Dir(entry.Path); entry.Version != "unversioned" {
			t.Errorf("%s has the version %q", entry.Name, entry.Version)
		}
	}
	if len(usable) != 3 || usable["a"] != flag || usable["b"] != variable || usable["c"] != config || unusable != 5 {
		t.Errorf("usable: %v, and %d that are not", usable, unusable)
	}
}

func TestPluginStartsOnce(t *testing.T) {
	registry := open(t, plugins.Options{Dirs: []string{install(t, "idle")}})
	pids := make(chan string)
	for range 2 {
		go func() { pids <- must(registry.Family("idle")).Describe().Summary }()
	}
	if first, second := <-pids, <-pids; first != second {
		t.Errorf("processes %s and %s", first, second)
	}
}

func TestWorkingFolderIsNotSearched(t *testing.T) {
	emptyHome(t)
	t.Chdir(install(t, "idle"))
	t.Setenv("HMMRUN_PLUGIN_PATH", strings.Join([]string{"", ".", "./", ""}, string(os.PathListSeparator)))
	_, err := open(t, plugins.Options{Dirs: []string{""}}).Family("idle")
	mentions(t, err, "there is no emission family", "not an absolute path")
	must(open(t, plugins.Options{Dirs: []string{"."}}).Family("idle"))
}

func TestUnknownNames(t *testing.T) {
	config, dir := emptyHome(t), install(t, "weibull")
	registry := open(t, plugins.Options{Dirs: []string{dir}})
	for name, want := range map[string][]string{
		"Gausian":                      {`Did you mean "gaussian"?`},
		"weibul":                       {`Did you mean "weibull"?`},
		"pareto":                       {`"pareto". If it is a plugin`, "hmmrun-emission-pareto", dir, config, "--plugin-dir"},
		"x/../hmmrun-emission-weibull": {"never a path"},
		"":                             {"plain name"},
	} {
		_, err := registry.Family(name)
		mentions(t, err, want...)
	}
}

func TestTimeoutVariable(t *testing.T) {
	t.Setenv("HMMRUN_PLUGIN_TIMEOUT", "soon")
	registry := open(t, plugins.Options{Dirs: []string{install(t, "never_starts")}})
	_, err := registry.Family("never_starts")
	mentions(t, err, `HMMRUN_PLUGIN_TIMEOUT is "soon"`)
	t.Setenv("HMMRUN_PLUGIN_TIMEOUT", "50ms")
	_, err = registry.Family("never_starts")
	mentions(t, err, "did not start within 50ms")
}
