// Package softmax holds the likelihood of the logistic and softmax models, its
// derivatives, and Newton's method for its maximum.
//
// Class 0 has the logit 0, and class k the logit ⟨a, w_k⟩ on row a. With T_j
// rounds on row a_j, of which n_jk have class k, the log likelihood is
//
//	⟨s, w⟩ − ψ(w),   s_k = Σ_j n_jk a_j,   ψ(w) = Σ_j T_j ln Σ_k exp ⟨a_j, w_k⟩
//
// where s is the statistic and ψ the log-partition function. Soft outcomes are
// fractional n_jk. Parameter (k−1)·dimension + i is feature i of class k. A cell
// is one distinct row.
//
// Newton's method has one set of rules, [Search] in newton.go, and an arithmetic
// for each kind of job. penalty.go holds what may be added to the likelihood, and
// is where a new penalty goes.
//
//	[Solver]         one long table, on all cores       solver.go, table.go, firth.go
//	[Fitter]         many statistics on the same rows   lanes.go, batch.go, model.go
//	[PreciseFitter]  rows of any scales, exactly        precise.go
//
// A Fitter handles many weight vectors at once, one in each lane: entry p of lane
// l is x[p*lanes+l]. No lane's result depends on the others. A symmetric matrix
// is packed: it keeps its lower triangle, with entry (i, j) at p = Packed(i, j).
package softmax
