package bench

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"text/tabwriter"

	"github.com/stretchr/testify/require"
)

var chartFile = flag.String("chart", "", "write the relay rates to this SVG file")

type column struct {
	heading  string
	decimals int
	figure   func(sample) float64
}

var (
	rateColumn    = column{"messages a second", 0, rate}
	callsColumn   = column{"calls a second", 0, calls}
	cpuColumn     = column{"CPU µs a message", 1, cpu}
	memoryColumn  = column{"peak MiB", 0, memory}
	firstColumn   = column{"ms to first message", 0, first}
	privateColumn = column{"of which private", 0, private}
	p50Column     = column{"median ms", 2, p50}
	p99Column     = column{"p99 ms", 2, p99}
)

// table prints each figure as its median, with the least and the greatest in brackets.
func table(title string, contenders []*contender, columns ...column) {
	fmt.Printf("\n%s\n\n", title)
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 1, ' ', 0)
	headings := []string{"contender", "messages a run"}
	for _, col := range columns {
		headings = append(headings, col.heading)
	}
	row := func(cells []string) { fmt.Fprintf(w, "| %s\t|\n", strings.Join(cells, "\t| ")) }
	row(headings)
	row(strings.Fields(strings.Repeat("- ", len(headings))))
	for _, c := range contenders {
		cells := []string{c.name, fmt.Sprint(c.count)}
		for _, col := range columns {
			median, least, greatest := c.spread(col.figure)
			cell := fmt.Sprintf("%.*f", col.decimals, median)
			if len(c.samples) > 1 {
				cell += fmt.Sprintf(" (%.*f to %.*f)", col.decimals, least, col.decimals, greatest)
			}
			cells = append(cells, cell)
		}
		row(cells)
	}
	_ = w.Flush()
	fmt.Println()
}

// ratios are ours divided by theirs.
type ratios []string

func (r *ratios) add(name string, us, them *contender, figure func(sample) float64) {
	r.set(name, us.median(figure)/them.median(figure))
}

func (r *ratios) set(name string, ratio float64) {
	*r = append(*r, fmt.Sprintf("ratio %s %.3f%s", name, ratio, targets[name].verdict(ratio)))
}

func (r ratios) print() { fmt.Printf("\n%s\n\n", strings.Join(r, "\n")) }

// panel is one broker's part of the chart.
type panel struct {
	title string
	bars  []*contender
}

// chart draws a bar for each contender's rate, ours in colour. Each panel has its own scale.
func chart(b *testing.B, panels []panel) {
	if *chartFile == "" {
		return
	}
	const left, longest, rowHeight = 270, 300, 28
	var svg strings.Builder
	y := 36
	for _, p := range panels {
		fmt.Fprintf(&svg, `<text x="12" y="%d" font-weight="bold">%s</text>`+"\n", y+20, p.title)
		y += rowHeight
		for _, c := range p.bars {
			width, colour := c.median(rate)/fastest(p.bars).median(rate)*longest, "#9aa5b1"
			if strings.HasPrefix(c.name, product) {
				colour = "#1f6feb"
			}
			fmt.Fprintf(&svg, `<text x="%d" y="%d" text-anchor="end">%s</text><rect x="%d" y="%d" width="%.0f" height="22" fill="%s"/><text x="%.0f" y="%d">%.0f</text>`+"\n",
				left-8, y+16, c.name, left, y, width, colour, left+width+6, y+16, c.median(rate))
			y += rowHeight
		}
	}
	require.NoError(b, os.WriteFile(*chartFile, fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="640" height="%d" font-family="sans-serif" font-size="14">
<rect width="100%%" height="100%%" fill="white"/>
<text x="12" y="24" font-weight="bold">Transacted relay of persistent 1 KiB messages, per second</text>
%s</svg>
`, y+8, &svg), 0o644))
}
