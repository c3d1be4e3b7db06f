package main

import (
	"fmt"
	"strings"
)

// A kernel is an element-wise function under construction. Its parameters are
// declared in order by slice and scalar, and the first must be a slice.
type kernel struct {
	params []parameter
	stores []store
	// total, if set, is summed over the elements and returned.
	total *value
}

type parameter struct {
	name    string
	isSlice bool
}

type store struct {
	into, result *value
}

// slice declares a []float64 and returns its element.
func (k *kernel) slice(name string) *value {
	k.params = append(k.params, parameter{name, true})
	return &value{param: name, portable: name + "[i]"}
}

// scalar declares a float64.
func (k *kernel) scalar(name string) *value {
	k.params = append(k.params, parameter{name, false})
	return &value{param: name, portable: name}
}

// set writes a result to an element that slice returned.
func (k *kernel) set(into, result *value) { k.stores = append(k.stores, store{into, result}) }

func (k *kernel) results() []*value {
	var results []*value
	for _, s := range k.stores {
		results = append(results, s.result)
	}
	if k.total != nil {
		results = append(results, k.total)
	}
	return results
}

// kernel adds an exported function. Its doc comment is its name followed by doc.
func (f *family) kernel(name, doc string, body func(*kernel)) {
	k := new(kernel)
	body(k)
	inner := strings.ToLower(name[:1]) + name[1:]
	first := k.params[0].name

	var params, asmParams, names, pointers, trims []string
	for _, p := range k.params {
		names = append(names, p.name)
		if p.isSlice {
			params, asmParams = append(params, p.name+" []float64"), append(asmParams, p.name+" *float64")
			pointers = append(pointers, "&"+p.name+"[0]")
			if p.name != first {
				trims = append(trims, fmt.Sprintf("_ = %s[len(%s)-1]\n", p.name, first))
			}
		} else {
			params, asmParams = append(params, p.name+" float64"), append(asmParams, p.name+" float64")
			pointers = append(pointers, p.name)
		}
	}
	returns, prefix, empty := "", "", "return"
	if k.total != nil {
		returns, prefix, empty = " float64", "return ", "return 0"
	}
	signature := "(" + strings.Join(params, ", ") + ")" + returns

	out := &f.portable
	fmt.Fprintf(out, "// %s %s\nfunc %s%s {\n", name, strings.ReplaceAll(doc, "\n", "\n// "), name, signature)
	fmt.Fprintf(out, "if len(%s) == 0 {\n%s\n}\n%s", first, empty, strings.Join(trims, ""))
	fmt.Fprintf(out, "if useAVX2 {\n%s%sAVX2(len(%s), %s)\n} else {\n", prefix, inner, first, strings.Join(pointers, ", "))
	fmt.Fprintf(out, "%s%sPortable(%s)\n}\n}\n\n", prefix, inner, strings.Join(names, ", "))
	fmt.Fprintf(out, "func %sPortable%s {\n%s}\n\n", inner, signature, k.portableBody())

	f.assembly(inner+"AVX2", "(length int, "+strings.Join(asmParams, ", ")+")"+returns)
	f.vectorLoop(k)
}

func (k *kernel) portableBody() string {
	var body strings.Builder
	names := map[*value]string{}
	for number, v := range ordered(k.results(), func(v *value) []*value { return v.args }) {
		if v.bits != nil {
			names[v] = v.portable
			continue
		}
		var args []any
		for _, arg := range v.args {
			args = append(args, names[arg])
		}
		names[v] = fmt.Sprintf("v%d", number)
		fmt.Fprintf(&body, "%s := %s\n", names[v], fmt.Sprintf(v.portable, args...))
	}
	for _, s := range k.stores {
		fmt.Fprintf(&body, "%s = %s\n", s.into.portable, names[s.result])
	}
	loop := "for i := range " + k.params[0].name + " {\n" + body.String()
	if k.total == nil {
		return loop + "}\n"
	}
	return "total := 0.0\n" + loop + "total += " + names[k.total] + "\n}\nreturn total\n"
}
