// Package hindsight finds the best that fixed softmax weights can do on a table
// of labelled rows. [Best] takes any table: columns may be dependent or of any
// scale, and the classes may be separated.
//
// To fit many statistics on rows that are already reduced, use softmax.Fitter.
package hindsight
