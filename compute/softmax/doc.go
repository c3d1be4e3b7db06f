// Package softmax holds the likelihood of the logistic and softmax models, its
// derivatives and its maximum.
//
// Class 0 has the logit 0, and class k the logit ⟨a, w_k⟩ on row a. With T_j
// rounds on row a_j, of which n_jk have class k, the log likelihood is
//
//	⟨s, w⟩ − ψ(w),   s_k = Σ_j n_jk a_j,   ψ(w) = Σ_j T_j ln Σ_k exp ⟨a_j, w_k⟩
//
// where s is the statistic and ψ the log-partition function. Soft outcomes are
// fractional n_jk. Parameter (k−1)·dimension + i is feature i of class k.
//
// Many weight vectors are handled at once, one in each lane: entry p of lane l
// is x[p*lanes+l]. A symmetric or triangular matrix keeps its lower triangle,
// with entry (i, j) at p = Packed(i, j). No lane's result depends on the others.
package softmax
