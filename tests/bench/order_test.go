package bench

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

const linesPerOrder = 20

// order is what BenchmarkOrders works on. It takes about 1 KiB in either format.
type order struct {
	id       int
	customer string
	lines    [linesPerOrder]line
}

type line struct {
	sku             string
	quantity, cents int
}

// ordersFor gives the same orders for the same count. A customer has two of them, on average.
func ordersFor(j job) []order {
	random := rand.New(rand.NewPCG(1, 1))
	orders := make([]order, j.count)
	for i := range orders {
		o := &orders[i]
		o.id, o.customer = 1_000_000+i, fmt.Sprintf("customer-%07d", random.IntN(j.count/2))
		for n := range o.lines {
			o.lines[n] = line{fmt.Sprintf("%c-%05d", 'A'+random.IntN(26), random.IntN(100_000)), 1 + random.IntN(24), 50 + random.IntN(20_000)}
		}
	}
	return orders
}

func money(cents int) string { return fmt.Sprintf("%d.%02d", cents/100, cents%100) }

func (o order) joinLines(separator string, spell func(line) string) string {
	return strings.Join(each(o.lines[:], spell), separator)
}

func (o order) json() string {
	return fmt.Sprintf(`{"id":%d,"customer":%q,"lines":[%s]}`, o.id, o.customer, o.joinLines(", ", func(l line) string {
		return fmt.Sprintf(`{"sku":%q, "quantity":%d, "price":%s}`, l.sku, l.quantity, money(l.cents))
	}))
}

func (o order) xml() string {
	return fmt.Sprintf(`<?xml version="1.0" encoding="UTF-8"?><order id="%d"><customer>%s</customer>%s</order>`, o.id, o.customer,
		o.joinLines("", func(l line) string {
			return fmt.Sprintf("<item><sku>%s</sku><quantity>%d</quantity></item>", l.sku, l.quantity)
		}))
}

// converted is the JSON that must come of the XML.
func (o order) converted() string {
	return fmt.Sprintf(`{"customer":%q,"id":"%d","items":[%s]}`, o.customer, o.id, o.joinLines(",", func(l line) string {
		return fmt.Sprintf(`{"quantity":%d,"sku":%q}`, l.quantity, l.sku)
	}))
}

// row is what must come of the JSON, as the database's client prints it.
func (o order) row() string {
	total := 0
	for _, l := range o.lines {
		total += l.quantity * l.cents
	}
	return fmt.Sprintf("%d\t%s\t%s", o.id, o.customer, money(total))
}

func each[T any](items []T, spell func(T) string) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = spell(item)
	}
	return texts
}
