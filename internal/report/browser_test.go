package report

import (
	"context"
	"encoding/json"
	"fmt"
	"html"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// probe holds the report in a frame, and prints what the browser has made of it.
const probe = `<!doctype html><iframe src="/report" width="1100" height="800"></iframe><pre id="seen"></pre><script>
onload = () => {
  const page = frames[0].document, all = (selector, within = page) => [...within.querySelectorAll(selector)];
  const sections = {};
  for (const section of all("section")) {
    sections[section.id] = {
      text: section.innerText,
      labels: all("svg text", section).map(text => text.textContent),
      drawn: all(".charts > svg", section).filter(svg => all("path", svg).some(path => path.getBBox().height > 20)).length,
      colors: all("path, rect, i", section).map(getComputedStyle).flatMap(style => [style.fill, style.stroke, style.backgroundColor]),
    };
  }
  const foreign = all("b, script, img, link, iframe, [src], [href]:not([href^='#'])").length;
  seen.textContent = JSON.stringify({title: page.title, foreign, spills: page.documentElement.scrollWidth > 1100, sections});
};
</script>`

type seen struct {
	Title    string
	Foreign  int
	Spills   bool
	Sections map[string]struct {
		Text           string
		Labels, Colors []string
		Drawn          int
	}
}

func open(t *testing.T, page string) (result seen) {
	browser, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatal("CI needs chromium on the PATH")
	} else if err != nil {
		t.Skip("there is no chromium on the PATH")
	}
	var strays atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, known := map[string]string{"/": probe, "/report": page, "/favicon.ico": ""}[r.URL.Path]
		if fmt.Fprint(w, body); !known {
			strays.Add(1)
		}
	}))
	defer server.Close()
	profile, err := os.MkdirTemp("", "chromium") // its helpers may still write there as the test ends
	must(t, err)
	defer os.RemoveAll(profile)
	flags := []string{"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--user-data-dir=" + profile, "--dump-dom", server.URL}
	if os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox") // it does not start as root otherwise
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	dom, err := exec.CommandContext(ctx, browser, flags...).Output()
	must(t, err)
	match := regexp.MustCompile(`<pre id="seen">(.+)</pre>`).FindSubmatch(dom)
	if match == nil || strays.Load() > 0 {
		t.Fatalf("the page made %d requests, and the browser printed %s", strays.Load(), dom)
	}
	must(t, json.Unmarshal([]byte(html.UnescapeString(string(match[1]))), &result))
	return result
}

func TestReportInABrowser(t *testing.T) {
	symbols := []string{"<script>", `\N`, "${x}"}
	csv := regimes(`day,<b>x</b>,"say ""y""",word`, 400, func(row, state int, r *rand.Rand) string {
		day := time.Date(2020, 1, 1+row, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
		return fmt.Sprintf("%s,%f,%f,%s", day, 4*float64(state)+r.NormFloat64(), r.NormFloat64(), symbols[r.IntN(2)+state])
	})
	var models string
	for name, kind := range map[string]string{"gmm": "mixture", "hmm": "chain"} {
		models += fmt.Sprintf(`model %q {|latent %q "z" { states = ["<b>", "\\N\""] }
			observed "pair" {|given = [latent.z]|columns = ["<b>x</b>", "say \"y\""]|emission "gaussian" {}|}
			observed "word" {|given = [latent.z]|emission "multinomial" {}|}|}|`, name, kind)
	}
	got := open(t, write(t, prepare(t, csv, `time = "day"`, models)))
	if got.Title != "hmm on data.csv" || got.Foreign > 0 || got.Spills {
		t.Errorf("the page is titled %q, has %d foreign elements, and spills sideways: %v", got.Title, got.Foreign, got.Spills)
	}
	for id, want := range map[string]struct {
		text    string
		labels  []string
		drawn   int
		colored bool
	}{
		"comparison":  {text: "hmm is best"},
		"series":      {`\N"`, append([]string{"<b>x</b>", `say "y"`, "P(z)", "day", "Jul 2020"}, symbols...), 4, true},
		"states":      {"<b>", []string{"<b>", `\N"`}, 1, true},
		"densities":   {"all states together", append([]string{"density", "share", "word"}, symbols...), 3, true},
		"scatter":     {"ellipse", []string{"<b>x</b>", `say "y"`}, 1, true},
		"residuals":   {"<b>x</b>", []string{"normal quantile", "autocorrelation"}, 4, false},
		"convergence": {"converged after", []string{"iteration", "log-likelihood"}, 1, false},
		"forecast":    {"95% interval", []string{"day", "<b>x</b>"}, 2, true},
		"spec":        {text: `"<script>"`},
	} {
		section := got.Sections[id]
		if !strings.Contains(section.Text, want.text) || section.Drawn != want.drawn {
			t.Errorf("%s has %d charts and says %q; want %d and %q", id, section.Drawn, section.Text, want.drawn, want.text)
		}
		for _, label := range want.labels {
			if !slices.Contains(section.Labels, label) {
				t.Errorf("%s has the labels %q, without %q", id, section.Labels, label)
			}
		}
		if colored := slices.Contains(section.Colors, "rgb(0, 114, 178)") && slices.Contains(section.Colors, "rgb(230, 159, 0)"); colored != want.colored {
			t.Errorf("does %s have both states' colours? %v", id, colored)
		}
	}
}
